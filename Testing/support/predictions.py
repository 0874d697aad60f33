"""Results from predictions that the test states, so that no network is needed."""

import numpy as np

from contour_classifier.anatomy.organs import ORGAN_TABLE, OTHER
from contour_classifier.classifier.prediction import OrganPrediction
from contour_classifier.geometry import Structure, StructureSet, create_stack_from_mask
from contour_classifier.naming import Profile, read_name
from contour_classifier.naming.extents import get_extent
from contour_classifier.naming.nomenclature import split_side
from contour_classifier.result import Result, create_structure_results

CLASSES = (*ORGAN_TABLE, OTHER)


def create_prediction(organ, is_confident=True, note="", plausible=(), undecided=(), classes=CLASSES):
    """Every class of the model is excluded, except `organ` and those that are listed."""
    confidence = 0.99 if is_confident else 0.6
    plausible_organs = frozenset({organ, *plausible} - {None})
    return OrganPrediction(
        organ,
        confidence,
        is_confident and organ is not None,
        {organ or OTHER: confidence},
        np.eye(len(classes))[[classes.index(organ or OTHER)]],
        note,
        plausible_organs,
        frozenset(classes[:-1]) - plausible_organs - set(undecided),
        classes,
    )


def create_box(size_mm, center_lps_mm=(0, 0, 0)):
    """A box of 16 voxels a side."""
    spacing_mm = np.broadcast_to(size_mm, 3) / 16
    ijk_to_lps_mm = np.diag([*spacing_mm, 1.0])
    ijk_to_lps_mm[:3, 3] = center_lps_mm - 7.5 * spacing_mm
    return create_stack_from_mask(np.ones((16, 16, 16)), ijk_to_lps_mm)


def create_typical_box(name):
    """A cube with the typical volume and position of the anatomy that `name` states, or a small one at the origin."""
    parsed = read_name(name)
    extent, side = get_extent(parsed.root), split_side(parsed.anatomy_name)[1]
    volume_cc, height_mm, lateral_mm = np.nan_to_num(extent[:3], posinf=0, neginf=0)
    x_mm = {"L": 1, "R": -1}.get(side, 0) * lateral_mm.mean() if side else lateral_mm.mean() * (lateral_mm[0] > 0)
    size_mm = 10 * np.cbrt(np.sqrt(volume_cc.prod()) or 0.2)
    return create_box((size_mm, size_mm, min(size_mm, 150)), (x_mm, 0, height_mm.mean()))


def create_result(rows, profile=None, **attributes):
    """Rows of (name, prediction) or (name, prediction, stack), with ids from "0".

    A row without a prediction is empty. The default stack is typical of the predicted organ, or else of the name.
    `attributes` are set on every structure.
    """
    structures = StructureSet(
        tuple(
            Structure(
                str(index),
                name,
                prediction and (stack[0] if stack else create_typical_box(prediction.organ or name)),
                **attributes,
            )
            for index, (name, prediction, *stack) in enumerate(rows)
        )
    )
    predictions = {str(index): row[1] for index, row in enumerate(rows) if row[1]}
    return Result(create_structure_results(structures, predictions, profile), (), "", profile or Profile())
