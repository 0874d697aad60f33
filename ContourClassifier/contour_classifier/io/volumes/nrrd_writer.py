"""Writing NRRD. ITK's writer states an orientation even where there is none, and does not notice a full disk."""

import gzip
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..grid import get_ijk_to_lps_mm

if TYPE_CHECKING:
    import SimpleITK as sitk

_TYPE_NAMES = {"float32": "float", "float64": "double"}


def write_image(image: "sitk.Image", path: Path) -> None:
    """Write the three-dimensional scalar `image` to `path` as compressed NRRD."""
    import SimpleITK as sitk

    write_nrrd([sitk.GetArrayViewFromImage(image)], get_ijk_to_lps_mm(image), path)


def write_nrrd(
    layers: Sequence[np.ndarray],
    ijk_to_lps_mm: np.ndarray,
    path: Path,
    has_orientation: bool = True,
    key_values: Mapping[str, str] | None = None,
) -> None:
    """Write `layers`, each [k, j, i] on the grid `ijk_to_lps_mm`, and the header's `key_values` to `path`."""
    dtype, is_layered = layers[0].dtype, len(layers) > 1
    sizes = [len(layers)] * is_layered + list(layers[0].shape[::-1])
    fields = [
        "NRRD0004",
        f"type: {_TYPE_NAMES.get(dtype.name, dtype.name)}",
        f"dimension: {len(sizes)}",
        "space: left-posterior-superior" if has_orientation else "space dimension: 3",
        f"sizes: {' '.join(map(str, sizes))}",
        "space directions: " + "none " * is_layered + " ".join(map(_format_vector, ijk_to_lps_mm[:3, :3].T)),
        "kinds: " + "list " * is_layered + "domain domain domain",
        "endian: little",
        "encoding: gzip",
        f"space origin: {_format_vector(ijk_to_lps_mm[:3, 3])}",
    ]
    lines = [field.encode() for field in fields]
    lines += [key.encode() + b":=" + encode_value(value) for key, value in (key_values or {}).items()]
    with path.open("wb") as stream:
        stream.write(b"\n".join([*lines, b"", b""]))
        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=stream, mtime=0) as compressed:
            for planes in zip(*layers, strict=True):
                compressed.write(np.stack(planes, axis=-1).astype(dtype.newbyteorder("<"), copy=False).tobytes())


def encode_value(value: str) -> bytes:
    """Return `value` as it is stored in a key/value line; surrogates stand for bytes that are not UTF-8."""
    return value.replace("\\", "\\\\").replace("\n", "\\n").encode(errors="surrogateescape")


def decode_value(value: bytes) -> str:
    """Return the inverse of `encode_value`."""
    return re.sub(r"\\([n\\])", lambda match: "\n" if match[1] == "n" else "\\", value.decode(errors="surrogateescape"))


def _format_vector(vector: Iterable[float]) -> str:
    return f"({','.join(repr(float(component)) for component in vector)})"
