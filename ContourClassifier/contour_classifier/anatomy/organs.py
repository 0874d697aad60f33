"""The table of organs that geometry can identify, in TG-263's spelling."""

from collections.abc import Iterator, Mapping
from colorsys import hls_to_rgb, rgb_to_hls
from dataclasses import dataclass, replace
from typing import Literal

Vector = tuple[float, float, float]
Region = Literal["head", "neck", "thorax", "abdomen", "pelvis", "whole body"]
LandmarkPoint = Literal["center", "top", "bottom"]

OTHER = "Other"
"""The class of every structure that is not one of a model's organs."""

RIGHT_SIDE_LIGHTNESS_FACTOR = 0.65


@dataclass(frozen=True)
class Landmark:
    """The typical position of one point of an organ in a reference frame, and its standard deviation.

    Head positions are relative to the brainstem's center, trunk positions to the midpoint of the kidneys' centers.
    `point` is the center of the top or bottom slice for organs whose other end is usually outside the scan.
    """

    position_lps_mm: Vector
    spread_mm: Vector
    point: LandmarkPoint = "center"


@dataclass(frozen=True)
class Organ:
    """One row of the organ table. Each side of a paired organ has its own row."""

    name: str
    root: str
    """`name` without its side."""
    side: Literal["L", "R"] | None
    region: Region
    snomed_code: str
    """The SNOMED CT code of `root`; the side is a modifier."""
    snomed_meaning: str
    color: Vector
    """Red, green and blue from 0 to 1. Both sides have the same hue, and the right side is darker."""
    landmarks: Mapping[str, Landmark]
    """By reference frame, "head" or "trunk"."""


def _create_rows(
    name: str, region: Region, code: str, meaning: str, color: str, **landmarks: Landmark
) -> Iterator[Organ]:
    """Yield the row of `name` and, if `name` ends in `_L`, the mirrored row of the right side."""
    red, green, blue = (byte / 255 for byte in bytes.fromhex(color))
    root = name.removesuffix("_L")
    organ = Organ(name, root, None if root == name else "L", region, code, meaning, (red, green, blue), landmarks)
    yield organ
    if organ.side:
        hue, lightness, saturation = rgb_to_hls(*organ.color)
        yield replace(
            organ,
            name=f"{root}_R",
            side="R",
            color=hls_to_rgb(hue, lightness * RIGHT_SIDE_LIGHTNESS_FACTOR, saturation),
            landmarks={frame: _mirror_landmark(landmark) for frame, landmark in landmarks.items()},
        )


def _mirror_landmark(landmark: Landmark) -> Landmark:
    x, y, z = landmark.position_lps_mm
    return replace(landmark, position_lps_mm=(-x, y, z))


_SPINE_LANDMARKS = {"head": Landmark((0, 3, -37), (4, 15, 40), "top"), "trunk": Landmark((0, 20, 100), (6, 20, 200))}

# fmt: off
_ROWS = (
    _create_rows("Brain", "head", "12738006", "Brain", "e8b4c8", head=Landmark((0, 8, 38), (2, 6, 5))),
    _create_rows("Brainstem", "head", "119238007", "Brain stem", "2e9e5b", head=Landmark((0, 0, 0), (2, 4, 5))),
    _create_rows("SpinalCord", "whole body", "2748008", "Spinal cord", "f2d230", **_SPINE_LANDMARKS),
    _create_rows("SpinalCanal", "whole body", "61853006", "Vertebral canal", "a8b545", **_SPINE_LANDMARKS),
    _create_rows("OpticChiasm", "head", "244453006", "Optic chiasm", "f08c1e", head=Landmark((0, -24, 27), (2, 5, 5))),
    _create_rows("Pituitary", "head", "56329008", "Pituitary", "c94fc1", head=Landmark((0, -26, 17), (2, 5, 5))),
    _create_rows("Larynx", "neck", "4596009", "Larynx", "6fc7b6",
                 head=Landmark((0, -38, -118), (4, 13, 17)), trunk=Landmark((0, -80, 330), (8, 25, 30))),
    _create_rows("Esophagus", "thorax", "32849002", "Esophagus", "b5714a",
                 head=Landmark((2, -12, -143), (5, 16, 25), "top"),
                 trunk=Landmark((12, -45, 85), (12, 20, 70), "bottom")),
    _create_rows("Bone_Mandible", "head", "91609006", "Mandible", "e6dcb4", head=Landmark((0, -73, -53), (4, 10, 12))),
    _create_rows("Eye_L", "head", "81745001", "Eye", "4fa3e3", head=Landmark((32, -79, 31), (3, 6, 12))),
    _create_rows("Lens_L", "head", "78076003", "Lens", "5fe0e6", head=Landmark((32, -87, 32), (4, 6, 13))),
    _create_rows("OpticNrv_L", "head", "18234004", "Optic nerve", "f5b95c", head=Landmark((22, -54, 26), (3, 5, 9))),
    _create_rows("Cochlea_L", "head", "80169004", "Cochlea", "a58ae8", head=Landmark((33, -12, -4), (2, 3, 4))),
    _create_rows("Parotid_L", "head", "45289007", "Parotid gland", "5f7df0", head=Landmark((59, -25, -40), (5, 7, 10))),
    _create_rows("Glnd_Submand_L", "head", "54019009", "Submandibular gland", "8fd65a",
                 head=Landmark((31, -50, -82), (4, 11, 9))),
    _create_rows("Glnd_Lacrimal_L", "head", "13561001", "Lacrimal gland", "f07fa8",
                 head=Landmark((45, -73, 33), (4, 6, 12))),
    _create_rows("Lung_L", "thorax", "39607008", "Lung", "8fb8cc",
                 head=Landmark((38, 12, -171), (10, 15, 20), "top"),
                 trunk=Landmark((80, 15, 55), (25, 30, 40), "bottom")),
    _create_rows("Heart", "thorax", "80891009", "Heart", "d9534f", trunk=Landmark((20, -68, 155), (14, 18, 30))),
    _create_rows("Trachea", "thorax", "44567001", "Trachea", "b6e4ff",
                 trunk=Landmark((0, -70, 295), (10, 25, 30), "top")),
    _create_rows("Glnd_Thyroid", "neck", "69748006", "Thyroid", "3ea272", trunk=Landmark((0, -78, 290), (8, 25, 30))),
    _create_rows("A_Aorta", "thorax", "15825003", "Aorta", "e0613f", trunk=Landmark((10, -40, 90), (10, 15, 80))),
    _create_rows("Liver", "abdomen", "10200004", "Liver", "c9825f", trunk=Landmark((-65, -52, 60), (11, 18, 26))),
    _create_rows("Spleen", "abdomen", "78961009", "Spleen", "9d6ca2", trunk=Landmark((92, 5, 62), (14, 20, 22))),
    _create_rows("Stomach", "abdomen", "69695003", "Stomach", "d8a04f", trunk=Landmark((44, -72, 52), (20, 15, 25))),
    _create_rows("Pancreas", "abdomen", "15776009", "Pancreas", "f9c98a", trunk=Landmark((15, -53, 22), (10, 14, 17))),
    _create_rows("Gallbladder", "abdomen", "28231008", "Gallbladder", "7fa83c",
                 trunk=Landmark((-74, -74, 18), (10, 20, 24))),
    _create_rows("Duodenum", "abdomen", "38848004", "Duodenum", "f0e68c", trunk=Landmark((-22, -57, -4), (11, 10, 22))),
    _create_rows("Bladder", "pelvis", "89837001", "Bladder", "e6c619", trunk=Landmark((0, -47, -230), (8, 12, 25))),
    _create_rows("Rectum", "pelvis", "34402009", "Rectum", "a5683a", trunk=Landmark((0, 25, -240), (8, 12, 25))),
    _create_rows("Prostate", "pelvis", "41216001", "Prostate", "e69e8c", trunk=Landmark((0, -13, -271), (6, 10, 18))),
    _create_rows("Body", "whole body", "38266002", "Entire body", "6fbf73"),
    _create_rows("Kidney_L", "abdomen", "64033007", "Kidney", "d98668", trunk=Landmark((70, 0, 0), (10, 8, 12))),
    _create_rows("Femur_Head_L", "pelvis", "2812003", "Head of femur", "c8c2f0",
                 trunk=Landmark((86, -25, -216), (8, 13, 16), "top")),
)
# fmt: on

ORGAN_TABLE = {organ.name: organ for rows in _ROWS for organ in rows}
"""Every organ by name. A model lists the organs that it identifies in its own directory."""

ORGANS = tuple(ORGAN_TABLE)
PAIRED_ORGANS = tuple(ORGAN_TABLE[name].root for name in ORGANS if ORGAN_TABLE[name].side == "L")
CLASSES = (*ORGANS, OTHER)


def swap_side(name: str) -> str:
    """Return `name` with its side swapped, or unchanged if it has no side.

    >>> swap_side("Parotid_L"), swap_side("Brain")
    ('Parotid_R', 'Brain')
    """
    swapped = {"_L": "_R", "_R": "_L"}.get(name[-2:])
    return name[:-2] + swapped if swapped else name
