"""A generated head-and-neck phantom, named with non-standard structure names."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from ..geometry import SliceStack, Structure, StructureSet, create_stack_from_contours
from ..geometry.stack import MAX_OCCUPANCY
from . import anatomy
from .outlines import SLICE_MM, Contours, add_contour_noise

VOXEL_MM = np.array([1.0, 1.0, SLICE_MM])

# The name in the set → its key in `anatomy`. The names of the two lenses are swapped.
_NAMES = {
    "BODY": "body",
    "GTV primary": "tumor",
    "PTV70": "tumor margin",
    "ptv 56 Gy": "neck",
    "BRAIN": "Brain",
    "Hirnstamm": "Brainstem",
    "cord": "SpinalCord",
    "cord+5": "cord margin",
    "lt par": "Parotid_L",
    "Parotid Right": "Parotid_R",
    "SMG_L": "Glnd_Submand_L",
    "ROI_7": "Glnd_Submand_R",
    "Eye_L": "Eye_L",
    "oeil droit": "Eye_R",
    "Lens_R": "Lens_L",
    "Lens_L": "Lens_R",
    "Left Optic Nerve": "OpticNrv_L",
    "Optic Nerve Righ": "OpticNrv_R",
    "chiasm": "OpticChiasm",
    "03 mandible": "Bone_Mandible",
    "laringe": "Larynx",
    "slokdarm": "Esophagus",
    "oral cavity": "oral cavity",
    "bolus": "empty",
}
_MORE_NAMES = {
    "L cochlea": "Cochlea_L",
    "R cochlea": "Cochlea_R",
    "lacrimal li": "Glnd_Lacrimal_L",
    "lacrimal re": "Glnd_Lacrimal_R",
    "LUNG_LT": "Lung_L",
    "LUNG_RT": "Lung_R",
    "Hypophyse": "Pituitary",
    "BS 3mm": "brainstem margin",
    "ring 70": "ring",
    "CouchSurface": "couch",
    "lips": "lips",
    "Trachea": "trachea",
    "temp lobe L": "temporal lobe",
}


@dataclass(frozen=True, eq=False)
class Shape:
    """One structure of the phantom. `organ` is the ground truth label, or None for a non-organ."""

    name: str
    organ: str | None
    _contours: Contours = field(repr=False)

    def contours(self) -> Contours:
        """Closed axial contours, each n × 3 in LPS millimetres; none for the empty structure."""
        return self._contours

    @cached_property
    def stack(self) -> SliceStack | None:
        return create_stack_from_contours(self._contours)

    def mask(self) -> tuple[np.ndarray, np.ndarray]:
        """A cropped mask [k, j, i] and its 4 × 4 matrix from (i, j, k) to LPS. All shapes share one lattice."""
        from scipy.ndimage import map_coordinates

        stack, ijk_to_lps_mm = self.stack, np.diag([*VOXEL_MM, 1])
        if stack is None:
            return np.zeros((1, 1, 1), np.uint8), ijk_to_lps_mm
        low, high = stack.bounds_lps_mm
        x, y = (np.arange(np.floor(low[axis]), high[axis] + 1) for axis in (0, 1))
        columns, rows = ((mm - low[axis]) / stack.pixel_mm[axis] - 0.5 for axis, mm in enumerate((x, y)))
        coordinates = np.meshgrid(rows, columns, indexing="ij")
        mask = [
            map_coordinates(occupancy, coordinates, order=1, mode="grid-constant") > MAX_OCCUPANCY // 2
            for occupancy in stack.occupancy
        ]
        ijk_to_lps_mm[:3, 3] = x[0], y[0], stack.z_mm[0]
        return np.array(mask, np.uint8), ijk_to_lps_mm


def create_phantom_shapes(count: int | None = None) -> list[Shape]:
    """The 24 structures of the example, or `count` of them: more organs and helpers, then lymph nodes."""
    organs = anatomy.create_organs()
    parts = organs | anatomy.create_other_structures()
    names = _NAMES if count is None else _NAMES | _MORE_NAMES
    shapes = [
        Shape(name, part if part in organs else None, add_contour_noise(parts[part])) for name, part in names.items()
    ][:count]
    nodes = range((count or 0) - len(shapes))
    return shapes + [Shape(f"GTV node {index + 1}", None, anatomy.create_lymph_node(index)) for index in nodes]


def write_phantom(path: str | PathLike[str]) -> None:
    """Write the phantom as an RTSTRUCT.

    Args:
        path: A file that does not exist yet. Missing parent directories are created.

    >>> write_phantom("archive/RS.dcm")
    """
    from ..io import NewRoi, write_rtstruct
    from ..io.atomic import check_output

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    check_output(Path(path))
    shapes = create_phantom_shapes()
    write_rtstruct(
        [NewRoi(shape.name, shape.contours(), "ORGAN" if shape.organ else "") for shape in shapes], Path(path)
    )


def phantom(count: int | None = None) -> StructureSet:
    """The phantom as a structure set, with ids from "1".

    Args:
        count: The number of structures; by default 24.

    >>> [structure.name for structure in phantom(3)]
    ['BODY', 'GTV primary', 'PTV70']
    """
    shapes = enumerate(create_phantom_shapes(count), 1)
    return StructureSet(tuple(Structure(str(number), shape.name, shape.stack) for number, shape in shapes))
