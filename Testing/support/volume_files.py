"""Small volume files, built without the product's writers."""

import gzip

import numpy as np
import SimpleITK as sitk

LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
DEFAULT_MATRIX = np.array([[1, 0, 0, -10], [0, 1, 0, 5], [0, 0, 2.5, 100], [0, 0, 0, 1]])


def create_box(start, stop, value=1, shape=(8, 20, 24), dtype=np.uint8):
    voxels = np.zeros(shape, dtype)
    voxels[tuple(map(slice, start, stop))] = value
    return voxels


def create_image(voxels, spacing=(1.0, 1.0, 2.5), origin=(-10.0, 5.0, 100.0), direction=None):
    image = sitk.GetImageFromArray(voxels, isVector=voxels.ndim == 4)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    if direction is not None:
        image.SetDirection(np.ravel(direction).tolist())
    return image


def save_volume(voxels, path, compress=True, **geometry):
    """Write `voxels`, [k, j, i] or [k, j, i, channel], with ITK."""
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(create_image(voxels, **geometry), path, compress)
    return path


def create_nifti(voxels, ijk_to_lps_mm=DEFAULT_MATRIX, version=1, dtype=None):
    """Return nibabel's image of `voxels`, [k, j, i] or [channel, k, j, i]; a matrix of None is omitted."""
    import nibabel

    affine = None if ijk_to_lps_mm is None else LPS_TO_RAS @ ijk_to_lps_mm
    return (nibabel.Nifti1Image if version == 1 else nibabel.Nifti2Image)(voxels.T, affine, dtype=dtype or voxels.dtype)


def save_nifti(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.to_filename(path)
    return path


def add_label_extension(image, names):
    """Add `names`, by label value, to the NIfTI `image` in the form that TotalSegmentator writes."""
    import nibabel

    labels = "".join(f'<Label Key="{key}" Red="1"><![CDATA[{name}]]></Label>' for key, name in names.items())
    document = (
        f'<?xml version="1.0" encoding="UTF-8"?><CaretExtension><LabelTable>{labels}</LabelTable></CaretExtension>'
    )
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension(0, document.encode()))
    return image


def save_itk_snap_labels(names, path):
    lines = [f'{key:5} 255 0 0    1  1  1    "{name}"' for key, name in ({0: "Clear Label"} | names).items()]
    path.write_text("\n".join(["####", "# ITK-SnAP Label Description File", "####", *lines, ""]), encoding="utf-8")
    return path


def create_scan(shape=(8, 20, 24), low=-1000):
    return np.random.default_rng(0).integers(low, 1000, shape).astype(np.int16)


def save_segmentation(layers, segments, path, ijk_to_lps_mm=DEFAULT_MATRIX):
    """Write `layers` as Slicer does, in RAS. Each of `segments` is a dict of its header fields."""
    voxels = np.stack(layers, axis=-1)
    *directions, origin = (f"({','.join(map(str, column))})" for column in (LPS_TO_RAS @ ijk_to_lps_mm)[:3].T)
    header = [
        "NRRD0004",
        "type: unsigned char",
        "dimension: 4",
        "space: right-anterior-superior",
        f"sizes: {' '.join(map(str, voxels.shape[::-1]))}",
        f"space directions: none {' '.join(directions)}",
        "kinds: list domain domain domain",
        "encoding: gzip",
        f"space origin: {origin}",
        *(f"Segment{index}_{key}:={value}" for index, fields in enumerate(segments) for key, value in fields.items()),
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    content = "\n".join([*header, "", ""]).encode(errors="surrogateescape")
    path.write_bytes(content + gzip.compress(voxels.tobytes(), mtime=0))
    return path
