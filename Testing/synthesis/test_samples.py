import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contour_classifier.anatomy.organs import ORGAN_TABLE, OTHER
from contour_classifier.cases import find_cases
from contour_classifier.demo import create_phantom_shapes
from contour_classifier.training.classifier.synthesis import (
    SITES,
    Patient,
    create_patient,
    create_real_sample,
    generate_synthetic_sample,
)
from contour_classifier.training.classifier.synthesis.head_anatomy import synthesize_sellar_organs
from contour_classifier.training.classifier.synthesis.rasterization import Scan, rasterize_solid
from contour_classifier.training.classifier.synthesis.solid import create_ellipsoid
from contour_classifier.training.classifier.synthesis.warp import sample_elastic_warp

FINE_SCAN = Scan(1.0, 1.0, -1000, 1000)
seeds = st.integers(0, 2**31)


@pytest.fixture(scope="module")
def patient():
    shapes = [shape for shape in create_phantom_shapes(37) if shape.organ not in (None, "Pituitary", "OpticChiasm")]
    return Patient.from_stacks({shape.organ: shape.stack for shape in shapes}, {})


@pytest.fixture(scope="module")
def samples(patient):
    rng = np.random.default_rng(0)
    return {site: [generate_synthetic_sample([patient], rng, site) for _ in range(2)] for site in SITES}


def list_samples(samples):
    return [sample for site_samples in samples.values() for sample in site_samples]


@pytest.mark.parametrize("organ", ["Parotid_L", "Eye_R", "Bone_Mandible", "SpinalCord"])
def test_rasterizing_a_solid_restores_its_stack(patient, organ):
    stack = rasterize_solid(patient.solids[organ], FINE_SCAN, np.random.default_rng(1), roughness=0)
    assert stack.volume_cc == pytest.approx(patient.organs[organ].volume_cc, rel=0.15)
    assert stack.center_lps_mm == pytest.approx(patient.organs[organ].center_lps_mm, abs=3)


def test_margins_walls_and_scan_ends_have_their_analytic_volumes():
    def compute_volume_cc(solid, scan=FINE_SCAN, wall_mm=None):
        return rasterize_solid(solid, scan, np.random.default_rng(0), 0, wall_mm).volume_cc

    sphere = create_ellipsoid((5, -7, 0), 20)
    assert compute_volume_cc(sphere.add_margin(10)) == pytest.approx(113.1, rel=0.04)
    assert compute_volume_cc(sphere, wall_mm=5) == pytest.approx(33.5 - 14.1, rel=0.04)
    assert compute_volume_cc(sphere, Scan(1.0, 1.0, 0.5, 1000)) == pytest.approx(33.5 / 2, rel=0.06)
    assert rasterize_solid(sphere, Scan(1.0, 1.0, 40, 1000), np.random.default_rng(0)) is None


@given(seeds)
def test_an_elastic_warp_has_an_inverse(seed):
    rng = np.random.default_rng(seed)
    warp, points = sample_elastic_warp(3, 200, rng), rng.uniform(-200, 200, (20, 3))
    assert warp.backward(warp.forward(points)) == pytest.approx(points, abs=0.5)
    assert np.abs(warp.forward(points) - points).max() > 0.5


def test_templates_supply_every_organ_that_the_patients_lack(samples):
    assert {organ for sample in list_samples(samples) for organ in sample.organs} >= set(ORGAN_TABLE) - {"SpinalCanal"}


def test_organs_lie_on_their_own_side(samples):
    pairs = [("Spleen", "Liver"), *((name, f"{name[:-1]}R") for name in ORGAN_TABLE if name.endswith("_L"))]
    offsets = [
        sample.organs[left].center_lps_mm[0] - sample.organs[right].center_lps_mm[0]
        for sample in list_samples(samples)
        for left, right in pairs
        if left in sample.organs and right in sample.organs
    ]
    assert len(offsets) > 50
    assert min(offsets) > 0


def test_the_bladder_is_above_the_prostate_and_the_rectum_behind_it(samples):
    for sample in samples["prostate"]:
        prostate, bladder, rectum = (sample.organs[name].center_lps_mm for name in ("Prostate", "Bladder", "Rectum"))
        assert bladder[2] > prostate[2] + 10
        assert rectum[1] > prostate[1] + 15
    assert not any("Prostate" in sample.organs for sample in samples["female_pelvis"])


def test_a_substitute_lump_is_a_negative_in_the_position_of_its_organ(samples):
    lumps = [(s, index, organ) for s in list_samples(samples) for index, organ in enumerate(s.replaces) if organ >= 0]
    assert len({sample.labels[organ] for sample, _, organ in lumps}) > 15
    for sample, index, organ in lumps:
        assert (sample.labels[index], sample.labels[organ] in ORGAN_TABLE) == (OTHER, True)
        assert sample.shapes[index].stack.center_lps_mm == pytest.approx(
            sample.shapes[organ].stack.center_lps_mm, abs=40
        )


@settings(max_examples=12)
@given(seeds)
def test_the_pituitary_lies_below_the_chiasm_between_nerves_and_brainstem(patient, seed):
    solids = synthesize_sellar_organs(patient, patient.solids, np.random.default_rng(seed))
    assert 1 < solids["OpticChiasm"].center[2] - solids["Pituitary"].center[2] < 20
    for solid in solids.values():
        assert patient.solids["OpticNrv_L"].center[1] < solid.center[1] < patient.solids["Brainstem"].center[1]


def test_a_seed_determines_the_sample_in_any_process(patient):
    copy = pickle.loads(pickle.dumps(Patient(patient.organs, patient.others, patient.solids)))
    first, second = (generate_synthetic_sample([p], np.random.default_rng(3), "brain") for p in (patient, copy))
    assert np.array_equal([shape.features for shape in first.shapes], [shape.features for shape in second.shapes])


def test_a_real_trunk_is_aligned_with_the_atlas_and_supplies_samples(real_data):
    subject = create_patient(next(case for case in find_cases(real_data) if case.name == "amos-0013"))
    assert subject.trunk_solids["Kidney_L"].center == pytest.approx((70, 0, 0), abs=25)
    assert create_real_sample(subject).labels.count(OTHER) == 3
    organs = generate_synthetic_sample([subject], np.random.default_rng(0), "abdominal_scan").organs
    assert {"Liver", "Spleen", "Pancreas", "Kidney_L", "Kidney_R"} <= set(organs)
