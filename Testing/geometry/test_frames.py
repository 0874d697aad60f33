import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contour_classifier.anatomy.organs import ORGAN_TABLE, swap_side
from contour_classifier.classifier.anchor import select_frame
from contour_classifier.geometry import create_stack_from_mask
from contour_classifier.geometry.frames import DEFAULT_FRAMES


def create_organ(landmark, shift_mm=(0, 0, 0)):
    """Return a column of five slices whose landmark point is at its typical position plus `shift_mm`."""
    ijk_to_lps_mm = np.eye(4)
    slice_index = {"bottom": 0, "center": 2, "top": 4}[landmark.point]
    ijk_to_lps_mm[:3, 3] = np.add(landmark.position_lps_mm, shift_mm) - (0, 0, slice_index)
    return create_stack_from_mask(np.ones((5, 1, 1)), ijk_to_lps_mm)


def test_the_table_has_43_organs_with_mirrored_sides():
    assert len(ORGAN_TABLE) == 43
    assert len({organ.snomed_code for organ in ORGAN_TABLE.values()}) == len({o.root for o in ORGAN_TABLE.values()})
    assert len({organ.color for organ in ORGAN_TABLE.values()}) == 43
    for name, organ in ORGAN_TABLE.items():
        for frame, landmark in organ.landmarks.items() if organ.side == "L" else ():
            x_mm = landmark.position_lps_mm[0]
            assert ORGAN_TABLE[swap_side(name)].landmarks[frame].position_lps_mm[0] == -x_mm < 0


@given(st.sampled_from(list(DEFAULT_FRAMES.values())), st.tuples(*[st.floats(-900, 900)] * 3), st.data())
def test_any_typical_organs_give_the_same_origin(frame, shift_mm, data):
    names = data.draw(st.sets(st.sampled_from(sorted(frame.landmarks)), min_size=1, max_size=5))
    transform = frame.estimate_transform({name: create_organ(frame.landmarks[name], shift_mm) for name in names})
    assert transform.origin_lps_mm == pytest.approx(np.add(frame.origin_lps_mm, shift_mm), abs=1e-6)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("Liver Brain Eye_L", ("head", "brain", ("Brain",))),
        ("Brainstem Eye_R Eye_L Larynx", ("head", "eyes and brainstem", ("Eye_L", "Eye_R", "Brainstem"))),
        ("Parotid_L Lung_L Heart", ("head", "other organs", ("Parotid_L", "Lung_L"))),
        ("Larynx Lung_L Heart Body", ("trunk", "trunk organs", ("Larynx", "Lung_L", "Heart"))),
        ("Prostate", ("trunk", "trunk organs", ("Prostate",))),
        ("Body", None),
    ],
)
def test_the_head_frame_is_selected_only_with_a_head(names, expected):
    stack = create_organ(ORGAN_TABLE["Brain"].landmarks["head"])
    frame = select_frame(dict.fromkeys(names.split(), stack), DEFAULT_FRAMES.values())
    assert (frame and (frame.name, frame.anchor_kind, frame.organs)) == expected
