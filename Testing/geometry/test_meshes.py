import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from contour_classifier.errors import InputError
from contour_classifier.geometry import create_stack_from_mesh
from contour_classifier.geometry.reslice import get_box_corners


def create_ball(radii_mm, seed=0, count=2000):
    """Its triangles face either way."""
    directions = np.random.default_rng(seed).normal(size=(count, 3))
    return ConvexHull(directions / np.linalg.norm(directions, axis=1, keepdims=True) * radii_mm)


@given(st.tuples(*[st.floats(3, 150)] * 3), st.integers(0, 1000), st.integers(50, 2000))
def test_volume_and_place_are_those_of_the_surface(radii_mm, seed, count):
    hull = create_ball(radii_mm, seed, count)
    stack = create_stack_from_mesh(hull.points + (30, -200, 900), hull.simplices)
    cones = hull.points[hull.simplices]
    center = np.average(cones.sum(axis=1) / 4, axis=0, weights=np.abs(np.linalg.det(cones)))
    assert stack.volume_cc == pytest.approx(hull.volume / 1000, rel=0.02)
    assert stack.center_lps_mm == pytest.approx(center + (30, -200, 900), abs=0.01 * max(radii_mm))


def test_a_box_of_twelve_triangles_is_filled():
    hull = ConvexHull(get_box_corners(np.array([(0, 0, 0), (20, 10, 30)])))
    assert create_stack_from_mesh(hull.points, hull.simplices).volume_cc == pytest.approx(6, rel=0.01)


def test_triangles_need_not_share_their_points():
    hull = create_ball((20, 30, 25))
    unshared_points = hull.points[hull.simplices].reshape(-1, 3)
    stack = create_stack_from_mesh(unshared_points, np.arange(len(unshared_points)).reshape(-1, 3))
    assert np.array_equal(stack.occupancy, create_stack_from_mesh(hull.points, hull.simplices).occupancy)


def test_an_inner_surface_makes_a_cavity():
    hull = create_ball((20, 20, 20))
    points, triangles = np.vstack([hull.points, hull.points / 2]), np.vstack([hull.simplices, hull.simplices + 2000])
    assert create_stack_from_mesh(points, triangles).volume_cc == pytest.approx(hull.volume / 1000 * 7 / 8, rel=0.02)


@given(st.integers(0, 1000))
def test_holes_in_the_surface_are_bridged(seed):
    hull, random = create_ball((25, 25, 25)), np.random.default_rng(seed)
    centroids = hull.points[hull.simplices].mean(axis=1)
    kept = (np.linalg.norm(centroids - random.choice(centroids), axis=1) > 6) & (random.random(len(centroids)) > 0.01)
    assert create_stack_from_mesh(hull.points, hull.simplices[kept]).volume_cc == pytest.approx(
        hull.volume / 1000, rel=0.03
    )


@pytest.mark.parametrize("triangles", [[], [(0, 1, 2)], [(0, 1, 3)]], ids=["none", "flat", "upright"])
def test_what_encloses_nothing_has_no_slices(triangles):
    points = np.array([(0, 0, 0), (9, 0, 0), (0, 9, 0), (3, 5, 9)], np.float32)
    assert create_stack_from_mesh(points, np.array(triangles, int).reshape(-1, 3)) is None


def test_impossible_points_are_refused():
    hull = create_ball((20, 20, 20))
    with pytest.raises(InputError, match="not numbers"):
        create_stack_from_mesh(hull.points * (1, np.nan, 1), hull.simplices)
