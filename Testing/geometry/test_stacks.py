import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from contour_classifier import InputError
from contour_classifier.geometry import (
    Structure,
    StructureSet,
    create_stack_from_contours,
    create_stack_from_mask,
    limits,
)
from contour_classifier.geometry.window import render_slice_windows
from support.dicom_files import create_circle, create_cylinder


def create_ball(radius, center=(0, 0, 0), gap=2.0):
    heights = np.arange(-radius + gap / 2, radius, gap)
    return [create_circle(np.sqrt(radius**2 - z**2), (0, 0, z), 60) + center for z in heights]


def create_asymmetric_mask():
    mask = np.zeros((9, 14, 20), bool)
    mask[2:7, 3:9, 4:16] = mask[2:4, 9:12, 4:7] = True
    return mask, np.array([[1.0, 0, 0, -20], [0, 1.5, 0, 7], [0, 0, 2.5, 100], [0, 0, 0, 1]])


@given(st.floats(3, 90), st.tuples(*[st.floats(-900, 900)] * 3))
def test_contours_keep_their_volume_and_centre(radius, center):
    stack = create_stack_from_contours(create_ball(radius, center, gap=min(radius / 6, 2)))
    assert stack.volume_cc == pytest.approx(4 / 3 * np.pi * radius**3 / 1000, rel=0.03)
    assert stack.center_lps_mm == pytest.approx(center, abs=0.2)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("flips", [(), (0,), (1, 2), (0, 1, 2)])
def test_axis_order_and_direction_do_not_matter(order, flips):
    mask, matrix = create_asymmetric_mask()
    expected = create_stack_from_mask(mask, matrix)
    for axis in flips:
        matrix[:3, 3] += matrix[:3, 2 - axis] * (mask.shape[axis] - 1)
        matrix[:3, 2 - axis] *= -1
    matrix[:, :3] = matrix[:, [2 - axis for axis in order[::-1]]]
    stack = create_stack_from_mask(np.flip(mask, flips).transpose(order), matrix)
    assert np.array_equal(stack.occupancy, expected.occupancy)
    assert stack.bounds_lps_mm == pytest.approx(expected.bounds_lps_mm)


@given(st.tuples(*[st.floats(-90, 90)] * 3))
def test_oblique_contours_and_masks_land_where_they_are(angles):
    rotation = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    stack = create_stack_from_contours([contour @ rotation.T for contour in create_ball(15, (40, -10, 5))])
    assert stack.center_lps_mm == pytest.approx(rotation @ (40, -10, 5), abs=0.7)
    assert stack.volume_cc == pytest.approx(14.1, rel=0.08)

    mask, matrix = create_asymmetric_mask()
    upright = create_stack_from_mask(mask, matrix)
    matrix[:3] = rotation @ matrix[:3]
    rotated = create_stack_from_mask(mask, matrix)
    assert rotated.center_lps_mm == pytest.approx(rotation @ upright.center_lps_mm, abs=1)
    assert rotated.volume_cc == pytest.approx(upright.volume_cc, rel=0.2)


def test_a_nested_contour_is_a_hole_and_a_repeat_is_not():
    outer, inner = create_circle(20, count=90), create_circle(10, count=90)
    repeat = np.roll(outer[::-1], 7, axis=0)
    assert create_stack_from_contours([outer, inner, repeat]).areas_mm2 == pytest.approx([np.pi * 300], rel=0.01)


def test_missing_slices_are_bridged_but_separate_parts_are_not():
    whole = create_stack_from_contours(create_cylinder(heights=range(0, 30, 3)))
    assert create_stack_from_contours(
        create_cylinder(heights=[0, 3, 6, 12, 15, 18, 21, 24, 27])
    ).volume_cc == pytest.approx(whole.volume_cc)
    parts = create_stack_from_contours(create_cylinder(heights=[0, 3, 6, 9, 12, 60, 63, 66, 69, 72]))
    assert parts.volume_cc == pytest.approx(whole.volume_cc)
    assert parts.find_slice_index(np.array([30.0, 61.0])).tolist() == [-1, 5]


def test_specks_far_apart_keep_their_slices():
    assert len(create_stack_from_contours([create_circle(0.2, (0, 0, 0)), create_circle(0.2, (400, 400, 30))])) == 2


def test_what_encloses_nothing_has_no_stack():
    assert create_stack_from_mask(np.zeros((3, 3, 3)), np.eye(4)) is None
    assert create_stack_from_contours([np.zeros((2, 3)), np.linspace((0, 0, 0), (9, 9, 0), 5)]) is None


@pytest.mark.parametrize(
    ("contour", "cause"),
    [(create_circle() * np.nan, "not numbers"), (create_circle(2000), "across"), (create_circle() + 1e6, "origin")],
)
def test_impossible_coordinates_are_refused(contour, cause):
    with pytest.raises(InputError, match=cause):
        create_stack_from_contours([contour])


def test_too_many_structures_are_refused():
    with pytest.raises(InputError, match="limit is 1,000"):
        StructureSet(tuple(Structure(str(n), "", None) for n in range(limits.MAX_STRUCTURES + 1)))


def test_one_window_resolves_a_cochlea_and_holds_a_brain():
    cochlea = render_slice_windows(create_stack_from_contours(create_ball(2.4, gap=1.6)))[1, 1]
    brain = render_slice_windows(create_stack_from_contours(create_cylinder(85)))[1, 1]
    assert (cochlea > 127).sum() >= 9
    assert brain[16, 3:-3].min() == 255
    assert brain[[0, -1]].max() < 60


@pytest.mark.parametrize("gap", [1, 3])
def test_neighbours_lie_at_a_fixed_distance_whatever_the_slice_gap(gap):
    cone = create_stack_from_contours([create_circle(5 + z, (0, 0, z)) for z in range(0, 13, gap)])
    windows = render_slice_windows(cone).astype(int)
    assert not windows[0, 0].any()
    assert not windows[-1, 2].any()
    assert np.abs(windows[6 // gap, 0] - windows[3 // gap, 1]).max() <= 2
