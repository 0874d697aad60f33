"""From network outputs to each structure's organ, confidence, and plausible and excluded organs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..anatomy.organs import ORGAN_TABLE, OTHER, swap_side
from ..geometry import SliceStack
from .assignment import compute_assignment_marginals, find_originals, select_classes
from .evidence import NetworkOutputs
from .metadata import Calibration
from .prediction import OrganPrediction, count_votes
from .shape import ShapeFeatures
from .spine import CANAL, CORD, SPINAL_ORGANS, estimate_canal_fraction, is_cord_in_canal

MIN_HEAD_ORGAN_COUNT = 3
MIN_HEAD_TO_ABDOMEN_MM = 200.0
"""Between the heights of the head's organs and of any abdominal organ's center; over 300 mm in adults."""
LUNGS = ("Lung_L", "Lung_R")
MAX_APEX_AREA_FRACTION = 0.25
MAX_LUNG_BASE_CONFIDENCE = 0.8
"""Where a scan ends below the apex, a lower lobe can be nearly all of the lung that it shows."""


@dataclass(frozen=True, eq=False)
class Decision:
    """The decision for one structure, before any threshold is applied. Arrays have an element for each class."""

    selected_class: str
    probabilities: np.ndarray
    plausibilities: np.ndarray
    """The probabilities if a name states an organ: without competing structures, and with lower odds of no organ."""
    independent_class: str
    """The most probable class without competing structures."""
    has_duplicate: bool
    may_be_lobe: bool


def assign_organs(
    shapes: Sequence[ShapeFeatures], outputs: NetworkOutputs, calibration: Calibration, *, has_orientation: bool = True
) -> list[OrganPrediction]:
    """Return the prediction for each structure of one set. Without `has_orientation`, no organ has a side."""
    classes = outputs.classes
    organs = np.array(classes[:-1], object)
    is_trained = np.array([calibration.get_organ(name).max_volume_cc > 0 for name in organs])
    same_root = np.array([[b in (a, swap_side(a)) for b in classes] for a in classes]) if not has_orientation else None
    predictions = []
    for decision, slices in zip(decide_set(shapes, outputs, calibration), outputs.slice_probabilities, strict=True):
        name, probabilities, plausibilities = decision.selected_class, decision.probabilities, decision.plausibilities
        note = _describe_decision(decision, count_votes(slices, classes))
        if same_root is not None:
            probabilities, plausibilities = (
                same_root @ probabilities / same_root.sum(axis=1),
                same_root @ plausibilities,
            )
            if swap_side(name) != name:
                name, note = (
                    OTHER,
                    "It resembles a paired organ, but the file has no orientation to determine the side.",
                )
        confidence = float(probabilities[classes.index(name)])
        predictions.append(
            OrganPrediction(
                organ=None if name == OTHER else name,
                confidence=confidence,
                is_confident=name != OTHER and confidence >= calibration.get_organ(name).rename_threshold,
                probabilities=dict(zip(classes, probabilities.tolist(), strict=True)),
                slice_probabilities=slices,
                note=note,
                plausible_organs=frozenset(organs[plausibilities[:-1] >= calibration.plausible_threshold]),
                excluded_organs=frozenset(organs[is_trained & (plausibilities[:-1] < calibration.excluded_threshold)]),
                classes=classes,
            )
        )
    return predictions


def decide_set(shapes: Sequence[ShapeFeatures], outputs: NetworkOutputs, calibration: Calibration) -> list[Decision]:
    """Assign each organ to at most one structure and its duplicates."""
    classes = outputs.classes
    independent = outputs.compute_probabilities(calibration)
    max_volumes_cc = [calibration.get_organ(name).max_volume_cc for name in classes[:-1]]
    independent[:, :-1] *= np.array([[shape.stack.volume_cc] for shape in shapes]) <= max_volumes_cc
    independent[:, :-1] *= ~_find_misplaced_organs(shapes, independent, classes[:-1], calibration)
    independent[:, -1] = np.maximum(1 - independent[:, :-1].sum(axis=1), independent[:, -1])

    originals = find_originals(shapes, independent)
    distinct, rows, duplicate_counts = np.unique(originals, return_inverse=True, return_counts=True)
    marginals = compute_assignment_marginals(independent[distinct])
    weights = np.append(np.ones(len(classes) - 1), calibration.selection_other_weight)
    selected = [classes[column] for column in select_classes(marginals * weights, independent[distinct] * weights)]

    # The network separates cord and canal only by their nesting, so elsewhere either class stands for both.
    pooled, is_nested = independent.copy(), False
    if set(SPINAL_ORGANS) <= set(classes):
        spinal = [classes.index(name) for name in SPINAL_ORGANS]
        pooled[:, spinal] = independent[:, spinal].sum(axis=1, keepdims=True)
        is_nested = _resolve_spine([shapes[index] for index in distinct], selected, marginals, spinal, calibration)

    normalizers = independent[:, :-1].sum(axis=1) + calibration.named_other_weight * independent[:, -1]
    decisions = []
    for index, row in enumerate(rows):
        # The confidence of a duplicate is limited by its own evidence.
        probabilities = marginals[row] if originals[index] == index else np.minimum(marginals[row], pooled[index])
        may_be_lobe = selected[row] in LUNGS and _is_apex_missing(shapes[index].stack)
        if may_be_lobe:
            probabilities = np.minimum(probabilities, MAX_LUNG_BASE_CONFIDENCE)
        probabilities = np.append(probabilities[:-1], max(1 - probabilities[:-1].sum(), 0))
        evidence = independent if is_nested and selected[row] in SPINAL_ORGANS else pooled
        decisions.append(
            Decision(
                selected[row],
                probabilities,
                evidence[index] / normalizers[index],
                classes[independent[index].argmax()],
                duplicate_counts[row] > 1,
                may_be_lobe,
            )
        )
    return decisions


def _find_misplaced_organs(
    shapes: Sequence[ShapeFeatures], probabilities: np.ndarray, organs: Sequence[str], calibration: Calibration
) -> np.ndarray:
    """Return [structure, organ]: whether an abdominal or pelvic organ would lie in the neck or above.

    The set network sees only the nearest structures, which in a large set may include no organ.
    """
    regions = np.array([ORGAN_TABLE[name].region for name in organs])
    heights_mm = np.array([shape.stack.center_lps_mm[2] for shape in shapes])
    is_head_organ = probabilities[:, :-1] @ (regions == "head") >= calibration.anchor_threshold
    head_mm = np.median(heights_mm[is_head_organ]) if is_head_organ.sum() >= MIN_HEAD_ORGAN_COUNT else np.inf
    return np.outer(heights_mm > head_mm - MIN_HEAD_TO_ABDOMEN_MM, np.isin(regions, ("abdomen", "pelvis")))


def _is_apex_missing(stack: SliceStack) -> bool:
    return bool(stack.areas_mm2[-1] > MAX_APEX_AREA_FRACTION * stack.areas_mm2.max())


def _resolve_spine(
    shapes: Sequence[ShapeFeatures],
    selected: list[str],
    marginals: np.ndarray,
    spinal_columns: list[int],
    calibration: Calibration,
) -> bool:
    """Return whether the set has a cord inside a canal. If not, update `selected` and `marginals` by the diameter."""
    rows = [selected.index(name) for name in SPINAL_ORGANS if name in selected]
    if len(rows) == 2:
        if is_cord_in_canal(shapes[rows[0]], shapes[rows[1]], calibration):
            return True
        selected[rows[1]] = OTHER
    if rows:
        canal_fraction = estimate_canal_fraction(shapes[rows[0]].stack, calibration)
        selected[rows[0]] = CANAL if canal_fraction > 0.5 else CORD
        total = marginals[rows[0], spinal_columns].sum()
        marginals[rows[0], spinal_columns] = total * (1 - canal_fraction), total * canal_fraction
    return False


def _describe_decision(decision: Decision, votes: dict[str, int]) -> str:
    name, resembled = decision.selected_class, decision.independent_class
    leaders = [leader for leader, count in votes.items() if count == max(votes.values())]
    leader_text = " and ".join("no organ" if leader == OTHER else leader for leader in leaders)
    sentences = []
    if len(leaders) > 1:
        sentences.append(f"The slices tied between {leader_text}; size, shape and neighbours decided.")
    elif leaders != [name]:
        sentences.append(f"Its slices voted for {leader_text}, but size, shape and neighbours overruled them.")
    if resembled not in (name, OTHER) and not {resembled, name} <= set(SPINAL_ORGANS):
        sentences.append(f"It resembles {resembled}, but another structure fits that better.")
    if name != OTHER and decision.has_duplicate:
        sentences.append("Another structure has nearly the same contour.")
    if decision.may_be_lobe:
        sentences.append("Its top is cut off, so it may also be the lower lobe.")
    return " ".join(sentences)
