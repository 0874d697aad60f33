"""A torch module → the bytes of an ONNX file."""

import io
import warnings
from collections.abc import Mapping

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

OPSET = 17
HALVED_ABOVE = 1024


def export_onnx(
    module: torch.nn.Module, inputs: Mapping[str, torch.Tensor], output: str, free_axes: Mapping[str, list[int]]
) -> bytes:
    """Trace `module` on example `inputs`. `free_axes` lists the axes of each input and of the output that may vary.

    Large weights are stored as float16, which halves the file; the network still computes in float32.
    """
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # notes on tracing, and on the newer exporter, which records source paths
        torch.onnx.export(
            module.cpu().eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=[output],
            dynamic_axes=dict(free_axes),
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for weight in model.graph.initializer:
        values, name = numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and values.size > HALVED_ABOVE:
            weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
    return model.SerializeToString()
