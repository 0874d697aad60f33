"""One label array, written in each structure set format and container."""

import shutil

import numpy as np

from contour_classifier import io
from contour_classifier.io.outlines import trace_outlines

from . import dicom_files, volume_files


def _create_rtstruct(labels, names, matrix):
    rois = {
        name: [
            np.column_stack([polygon, np.full(len(polygon), k)]) @ matrix[:3, :3].T + matrix[:3, 3]
            for k, plane in enumerate(labels == label)
            if plane.any()
            for polygon in trace_outlines(plane)
        ]
        for label, name in enumerate(names, start=1)
    }
    return dicom_files.create_rtstruct(rois, SOPInstanceUID="2.25.4", SpecificCharacterSet="ISO_IR 100")


def _save_with_itk(voxels, matrix, path):
    spacing = np.linalg.norm(matrix[:3, :3], axis=0)
    geometry = {"spacing": spacing.tolist(), "origin": matrix[:3, 3].tolist(), "direction": matrix[:3, :3] / spacing}
    return volume_files.save_volume(voxels, path, compress=path.suffix != ".mhd", **geometry)


def write_rtstruct(labels, names, matrix, directory):
    return dicom_files.save_dataset(_create_rtstruct(labels, names, matrix), directory / "RS.dcm")


def write_dicomdir(labels, names, matrix, directory):
    return dicom_files.save_file_set([_create_rtstruct(labels, names, matrix)], directory / "media") / "DICOMDIR"


def write_seg_nrrd(labels, names, matrix, directory):
    segments = [{"ID": f"s{n}", "Name": name, "Layer": 0, "LabelValue": n} for n, name in enumerate(names, start=1)]
    return volume_files.save_segmentation([labels], segments, directory / "set.seg.nrrd", matrix)


def write_mask_directory(labels, names, matrix, directory):
    for label, name in enumerate(names, start=1):
        suffix = (".nrrd", ".nii.gz", ".mhd")[label % 3]
        _save_with_itk((labels == label).astype(np.uint8), matrix, directory / "masks" / f"{name}{suffix}")
    return directory / "masks"


def create_seg_writer(segmentation_type):
    def write_seg(labels, names, matrix, directory):
        return dicom_files.save_seg(directory / "SEG.dcm", labels, names, segmentation_type, matrix)

    return write_seg


def create_nifti_writer(version, is_one_hot=False):
    def write_nifti(labels, names, matrix, directory):
        voxels = np.equal.outer(np.arange(len(names) + 1), labels).astype(np.uint8) if is_one_hot else labels
        image = volume_files.create_nifti(voxels, matrix, version)
        volume_files.add_label_extension(image, dict(enumerate(names, start=1)))
        return volume_files.save_nifti(image, directory / ("labels.nii.gz" if version == 1 else "labels.nii"))

    return write_nifti


def create_itk_writer(suffix):
    def write_label_map(labels, names, matrix, directory):
        path = _save_with_itk(labels, matrix, directory / f"labels{suffix}")
        volume_files.save_itk_snap_labels(dict(enumerate(names, start=1)), directory / "labels.txt")
        return path

    return write_label_map


def create_zip_writer(write_contents):
    def write_zip(labels, names, matrix, directory):
        write_contents(labels, names, matrix, directory / "unpacked" / "export")
        shutil.make_archive(directory / "export", "zip", directory / "unpacked")
        shutil.rmtree(directory / "unpacked")
        return directory / "export.zip"

    return write_zip


WRITERS = {
    "rtstruct": write_rtstruct,
    "dicomdir": write_dicomdir,
    "binary_seg": create_seg_writer("BINARY"),
    "fractional_seg": create_seg_writer("FRACTIONAL"),
    "label_map_seg": create_seg_writer("LABELMAP"),
    "seg_nrrd": write_seg_nrrd,
    "nifti": create_nifti_writer(1),
    "nifti_2": create_nifti_writer(2),
    "one_hot_nifti": create_nifti_writer(1, is_one_hot=True),
    "nrrd": create_itk_writer(".nrrd"),
    "nhdr": create_itk_writer(".nhdr"),
    "mha": create_itk_writer(".mha"),
    "mhd": create_itk_writer(".mhd"),
    "mask_directory": write_mask_directory,
    "zipped_rtstruct": create_zip_writer(write_rtstruct),
    "zipped_seg": create_zip_writer(create_seg_writer("BINARY")),
    "zipped_seg_nrrd": create_zip_writer(write_seg_nrrd),
    "zipped_masks": create_zip_writer(write_mask_directory),
}
"""Each takes labels [k, j, i] with the values 1, 2, ..., their names, the matrix to LPS and a directory."""

SAMPLE_NAMES = ("lt par", "rt par", "cord")
SAMPLE_LABELS = (
    volume_files.create_box((2, 4, 14), (6, 14, 23))
    + volume_files.create_box((2, 4, 1), (6, 14, 6), 2)
    + volume_files.create_box((1, 15, 8), (8, 19, 12), 3)
)


def write_sample(writer_name, directory):
    """Write the three boxes of `SAMPLE_LABELS`, and return the path that a user would give."""
    return WRITERS[writer_name](SAMPLE_LABELS, SAMPLE_NAMES, volume_files.DEFAULT_MATRIX, directory)


def get_copy_path(path, format_name, directory):
    """Return a valid output path for the copy of the set at `path`."""
    return directory / (path.name + io.get_copy_suffix(format_name))
