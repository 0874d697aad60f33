"""An adult of average build, with the middle of the brainstem at the origin. Paired parts are the left ones."""

from ..anatomy.organs import swap_side
from .outlines import Contours, add_margin, create_ellipsoid, create_loft, create_mandible, mirror_contours

# fmt: off
# Rows of z, center x, center y, radius along x, radius along y.
_BRAIN = [
    (-37.5, 0, 26, 16, 8), (-32, 0, 27, 36, 20), (-25, 0, 27, 48, 29), (-10, 0, 26, 56, 40), (4, 0, 20, 62, 54),
    (18, 0, 13, 65, 63), (32, 0, 7, 66, 71), (45, 0, 0, 66, 78), (59, 0, -3, 63, 76), (73, 0, -4, 55, 68),
    (87, 0, -5, 41, 55), (95, 0, -5, 28, 39), (100, 0, -4, 13, 18),
]
_BRAINSTEM = [
    (-37.5, 0, 2, 7, 6.3), (-21, 0, 0, 8.5, 8), (-12, 0, 0, 10, 9), (-5, 0, -1, 17, 11), (3, 0, -1, 17, 14),
    (16, 0, 1, 15, 14.5), (22.5, 0, 2, 16, 12),
]
_CORD = [
    (-285, 0, 58, 5.4, 4.7), (-261, 0, 55, 5.6, 4.8), (-213, 0, 39, 5.6, 4.8), (-165, 0, 18, 5.4, 4.5),
    (-116, 0, 5, 6.3, 4.2), (-67, 0, 0, 6, 4.6), (-40, 0, 2, 6.5, 5.8),
]
_LARYNX = [(-137.5, 0, -26, 11, 12), (-128, 0, -29, 13, 15), (-115, 0, -31, 15, 16), (-102.5, 0, -32, 16, 13)]
_ESOPHAGUS = [
    (-215, 4, 18, 6.5, 6.5), (-198, 5, 14, 7, 6.7), (-175, 4, 4, 8.6, 5.6), (-161, 3, -3, 8, 5.7),
    (-140, 1, -9, 10, 4.2),
]
_PAROTID = [
    (-67.5, 56, -29, 4, 4.5), (-62, 57, -29, 8, 10), (-51, 58, -27, 12, 13), (-39, 58, -26, 13, 17),
    (-28, 59, -28, 12, 18), (-17, 61, -30, 6.5, 14), (-12.5, 62, -28, 3.5, 7.5),
]
_SUBMANDIBULAR = [
    (-100, 27, -48, 3.3, 4.5), (-96, 29, -49, 5.5, 9), (-89, 30, -50, 7.5, 13), (-82, 32, -50, 8, 12),
    (-74, 33, -48, 7.5, 10), (-67, 33, -48, 5.5, 7.5), (-62.5, 32, -46, 3.5, 4),
]
_OPTIC_NERVE = [(22.5, 17, -46, 1.8, 9), (25, 20, -52, 2.2, 15), (27.5, 22, -57, 2.4, 12), (30, 25, -63, 2.4, 4.5)]
_LACRIMAL = [(27.5, 45, -73, 1.5, 4.5), (32.5, 45, -73, 2, 6.5), (37.5, 43, -73, 1.9, 5.5), (40, 41, -74, 1.8, 4.5)]
_LUNG = [
    (-285, 72, 7, 44, 72), (-259, 67, 6, 41, 69), (-237, 64, 5, 40, 61), (-208, 57, 10, 36, 43),
    (-182, 47, 16, 22, 25), (-172.5, 41, 15, 6, 8),
]
_BODY = [
    (-285, 0, 10, 175, 105), (-215, 0, 15, 185, 90), (-175, 0, 15, 170, 68), (-150, 0, 8, 90, 60),
    (-125, 0, 0, 60, 60), (-100, 0, -8, 62, 66), (-87, 0, -30, 66, 90), (-50, 0, -28, 76, 96), (0, 0, -12, 78, 98),
    (45, 0, -5, 78, 96), (80, 0, -5, 63, 78), (100, 0, -5, 40, 52), (112.5, 0, -4, 14, 18),
]
_TUMOR = [(-72, 17, -42, 7, 7), (-60, 18, -44, 13, 13), (-48, 20, -42, 12, 14), (-37, 21, -40, 6, 7)]
_NECK = [(-150, 38, -10, 16, 17), (-115, 38, -14, 15, 24), (-80, 32, -24, 24, 30), (-40, 26, -30, 22, 26)]
# Rows of z, start, end, half thickness.
_MANDIBLE = [
    (-85, 0, 0.12, 4), (-80, 0, 0.36, 6), (-72, 0, 0.66, 6.5), (-62, 0, 0.86, 6), (-57.5, 0, 0.89, 5),
    (-55, 0.5, 0.9, 5.5), (-43, 0.67, 0.93, 4.5), (-27, 0.73, 0.96, 3.2), (-17, 0.87, 0.98, 3.6), (-7.5, 0.92, 1, 6),
]
# fmt: on


def create_organs() -> dict[str, Contours]:
    """The contours of each head-and-neck organ except the spinal canal, by TG-263 name."""
    parts = {
        "Brain": create_loft(_BRAIN, harmonics=[(3, 0.035, -90), (4, 0.02, 45)]),
        "Brainstem": create_loft(_BRAINSTEM, harmonics=[(3, 0.05, 90)]),
        "SpinalCord": create_loft(_CORD),
        "OpticChiasm": create_loft([(25, 0, -27, 7, 5.5), (27.5, 0, -26, 7.5, 6)], harmonics=[(4, 0.4, 45)]),
        "Pituitary": create_ellipsoid((0, -28, 16), (6, 4.5, 4)),
        "Larynx": create_loft(_LARYNX, harmonics=[(3, 0.1, -90)]),
        "Esophagus": create_loft(_ESOPHAGUS),
        "Bone_Mandible": create_mandible(_MANDIBLE),
        "Eye_L": create_ellipsoid((31, -79, 29), (12.8, 12.5, 13.3)),
        "Lens_L": create_ellipsoid((32, -87, 30), (4.5, 2.3, 4.2)),
        "OpticNrv_L": create_loft(_OPTIC_NERVE, rotation_deg=25),
        "Cochlea_L": create_ellipsoid((33, -12, -5), (2.6, 1.8, 3.4), rotation_deg=25),
        "Parotid_L": create_loft(_PAROTID, rotation_deg=10, harmonics=[(3, 0.22, 165), (5, 0.05, 0)]),
        "Glnd_Submand_L": create_loft(_SUBMANDIBULAR, rotation_deg=-28, harmonics=[(3, 0.07, 20)]),
        "Glnd_Lacrimal_L": create_loft(_LACRIMAL, rotation_deg=15, harmonics=[(3, 0.12, 180)]),
        "Lung_L": create_loft(_LUNG, harmonics=[(3, 0.13, 0), (2, 0.04, 90)]),
    }
    return parts | {swap_side(name): mirror_contours(parts[name]) for name in parts if name.endswith("_L")}


def create_other_structures() -> dict[str, Contours]:
    """The contours of targets, helpers and further anatomy."""
    harmonics = [(3, 0.12, 40), (5, 0.06, 0)]
    return {
        "body": create_loft(_BODY),
        "couch": create_loft([(-285, 0, 130, 230, 9), (112.5, 0, 130, 230, 9)], harmonics=[(4, 0.12, 45)]),
        "cord margin": create_loft(add_margin(_CORD, 5)),
        "brainstem margin": create_loft(add_margin(_BRAINSTEM, 3), harmonics=[(3, 0.04, 90)]),
        "tumor": create_loft(_TUMOR, harmonics=harmonics),
        "tumor margin": create_loft(add_margin(_TUMOR, 10), harmonics=harmonics),
        "ring": create_loft(add_margin(_TUMOR, 24)) + create_loft(add_margin(_TUMOR, 16)),
        "neck": create_loft(_NECK, harmonics=harmonics),
        "oral cavity": create_ellipsoid((0, -76, -48), (30, 32, 22), harmonics=[(3, 0.08, -90)]),
        "lips": create_ellipsoid((0, -116, -48), (26, 5, 13)),
        "trachea": create_loft([(-235, 0, 3, 9, 9), (-180, 0, -12, 9, 9), (-140, 0, -24, 8, 9)]),
        "temporal lobe": create_ellipsoid((44, -18, 16), (17, 36, 19), harmonics=harmonics),
        "empty": [],
    }


def create_lymph_node(index: int) -> Contours:
    """One of a chain of enlarged lymph nodes down the left of the neck."""
    return create_ellipsoid((42, -14, -85 - 18 * (index % 4)), (6 + index % 3, 8, 8), harmonics=[(3, 0.1, 50 * index)])
