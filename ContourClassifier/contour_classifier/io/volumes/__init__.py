"""NRRD, NIfTI and MetaImage files. nibabel and SimpleITK are imported only for a file that needs them."""

from pathlib import Path

from ..errors import attach_file_name
from .file_names import is_nifti
from .volume_file import VolumeFile


def read_volume_file(path: Path) -> VolumeFile:
    """Return the voxels and geometry of the file at `path`. Its size is checked before any voxel is read."""
    with attach_file_name(path):
        if is_nifti(path):
            from .nifti import read_nifti

            return read_nifti(path)
        from .itk_reader import read_with_itk

        return read_with_itk(path)
