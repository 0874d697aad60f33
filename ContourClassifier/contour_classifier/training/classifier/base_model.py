"""Initial weights for the set network from the ONNX file of an existing model."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from ...anatomy.organs import CLASSES
from ...classifier.model import load_model
from ...classifier.shape import SHAPE_FEATURE_COUNT
from ...errors import InputError
from .set_network import SetEnsemble

NEW_CLASS_BIAS = -4.0

_FORMAT_1_MODULE_NAMES = {
    "network": "members.0",
    "structure": "structure_encoder",
    "relation": "relation_encoder",
    "rounds": "layers",
    "listener": "target_projection",
    "speaker": "source_projection",
    "pair": "pair_projection",
    "scores": "classifier",
}


def read_base_weights(model_directory: Path, member_count: int) -> dict[str, Tensor]:
    """Return a state of `SetEnsemble` with the model's weights. Classes that the model lacks have low scores."""
    columns = [CLASSES.index(name) for name in load_model(model_directory).classes]
    stored = _read_parameters(model_directory / "set.onnx")
    stored_member_count = len({name.split(".")[1] for name in stored})
    state = SetEnsemble(member_count).state_dict()
    if not stored.keys() >= SetEnsemble(1).state_dict().keys():
        raise InputError(f"{model_directory.name} cannot be a base model: its set network has other layers.")
    for name, parameter in state.items():
        _, member, path = name.split(".", 2)
        values = torch.tensor(stored[f"members.{int(member) % stored_member_count}.{path}"], dtype=torch.float32)
        if path == "structure_encoder.0.weight":
            parameter.zero_()[:, [*range(SHAPE_FEATURE_COUNT), *(SHAPE_FEATURE_COUNT + c for c in columns)]] = values
        elif path.startswith("classifier.1."):
            parameter.fill_(NEW_CLASS_BIAS if path.endswith("bias") else 0)[columns] = values
        else:
            parameter.copy_(values)
    return state


def _read_parameters(path: Path) -> dict[str, np.ndarray]:
    """Return the parameters by their names in `SetEnsemble`."""
    graph = onnx.load(path).graph
    arrays = {tensor.name.removesuffix(".half"): numpy_helper.to_array(tensor) for tensor in graph.initializer}
    # The export stores equal parameters once.
    arrays |= {n.output[0]: arrays[n.input[0]] for n in graph.node if n.op_type == "Identity" and n.input[0] in arrays}
    parameters = {name: array for name, array in arrays.items() if name.endswith((".weight", ".bias"))}
    # The export transposes the weights of matrix products and drops their names; the node keeps the module path.
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in arrays:
            scopes = [scope for scope, child in pairwise(node.name.split("/")[1:]) if not child.startswith(f"{scope}.")]
            parameters[".".join([*scopes, "weight"])] = arrays[node.input[1]].T
    return {
        re.sub(r"\w+", lambda word: _FORMAT_1_MODULE_NAMES.get(word[0], word[0]), name): array
        for name, array in parameters.items()
    }
