"""The RTSTRUCT that SlicerRT imported a node from: its ROI types, and a renamed copy of it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import slicer

from .. import io
from ..errors import InputError
from ..geometry import Structure
from ..naming import resolve_name_collisions
from ..progress import Progress
from .contour_edits import has_contour_changed
from .frames import Node
from .polydata import CONTOURS
from .read import SegmentationSnapshot
from .segments import get_raw_name, get_segments, read_tag

ROI_NUMBER_TAG = "DicomRtImport.RoiNumber"


@dataclass(frozen=True)
class ImportedSegment:
    """What a segment holds besides its shape. `roi_number` is "" if the segment was added after the import."""

    roi_number: str
    raw_name: bytes
    is_edited: bool


def get_roi_numbers(node: Node) -> dict[str, str]:
    """Return the ROI Number by segment ID, for the segments that came from an RTSTRUCT."""
    return {id_: number for id_, segment in get_segments(node).items() if (number := read_tag(segment, ROI_NUMBER_TAG))}


def find_source_file(node: Node) -> Path | None:
    """Return the node's file in Slicer's DICOM database, if its series is there and has exactly one file."""
    hierarchy, database = slicer.mrmlScene.GetSubjectHierarchyNode(), getattr(slicer, "dicomDatabase", None)
    item = hierarchy.GetItemByDataNode(node)
    series_uid = item and hierarchy.GetItemUID(item, slicer.vtkMRMLSubjectHierarchyConstants.GetDICOMUIDName())
    files = database.filesForSeries(series_uid) if database and series_uid else []
    return Path(files[0]) if len(files) == 1 and Path(files[0]).is_file() else None


def read_interpreted_types(node: Node) -> dict[str, str]:
    """Return RT ROI Interpreted Type by segment ID. SlicerRT does not import it, so it is read from the source file.

    The type is optional evidence: the result is empty if the file is not in the database, or cannot be read.
    """
    roi_numbers = get_roi_numbers(node)
    if not roi_numbers or not (path := find_source_file(node)):
        return {}
    from ..io.formats.rtstruct import read_roi_headers

    try:
        headers = read_roi_headers(path)
    except (InputError, OSError):
        return {}
    return {id_: headers[number].interpreted_type for id_, number in roi_numbers.items() if number in headers}


def prepare_copy(
    node: Node, source_path: Path | None, output_path: Path, overwrite: bool
) -> Callable[[Progress], list[str]]:
    """Return a job for any thread, which writes the copy with the segments' current names and returns notices."""
    from ..io.formats.rtstruct import read_roi_headers

    roi_numbers = get_roi_numbers(node)
    if not roi_numbers:
        raise InputError("This segmentation was not imported from an RTSTRUCT.")
    path = source_path or find_source_file(node)
    if path is None:
        raise InputError("The RTSTRUCT is not in Slicer's DICOM database: name the file that was imported.")
    snapshot, logic = SegmentationSnapshot(node, apply_transform=False), slicer.vtkSlicerSegmentationsModuleLogic
    is_converted = snapshot.source_representation != CONTOURS
    # Segment Editor converts contours to a labelmap, and sets the status of each segment that it modifies.
    segments = {
        segment_id: ImportedSegment(
            roi_numbers.get(segment_id, ""),
            get_raw_name(segment),
            is_converted and logic.GetSegmentStatus(segment) == logic.InProgress,
        )
        for segment_id, segment in get_segments(node).items()
    }

    def write_copy(progress: Progress) -> list[str]:
        rois, headers = {roi.id: roi for roi in io.read_structure_set(path)}, read_roi_headers(path)
        structures = _match_rois(snapshot.read_structures(progress), segments, rois, is_converted)
        new_names = {
            number: structure.name
            for number, structure in structures.items()
            if structure.name != rois[number].name
            and segments[structure.id].raw_name.strip() != headers[number].name_bytes.strip()
        }
        if not new_names:
            raise InputError("The segments still have the names in the file: apply new names first.")
        if causes := io.check_new_names(path, new_names):
            details = " ".join(f"“{new_names[number]}”: {cause}" for number, cause in causes.items())
            raise InputError(f"The RTSTRUCT cannot hold these segment names, so no copy was written. {details}")
        names = resolve_name_collisions({roi.id: roi.name for roi in rois.values()}, new_names)
        notices = [
            f"“{new_names[number]}” is taken in the file, so it is “{name}” there."
            for number, name in names.items()
            if name != new_names[number]
        ]
        if removed_names := [roi.name for roi in rois.values() if roi.stack and roi.id not in structures]:
            notices.append(f"The copy keeps ROIs that the segmentation lacks: {_format_names(removed_names)}.")
        if is_converted:
            notices.append(f"The copy holds the file's contours, not their {snapshot.source_representation.lower()}.")
        return notices + io.write_renamed(path, output_path, names, overwrite=overwrite)

    return write_copy


def _match_rois(
    structures: Iterable[Structure],
    segments: Mapping[str, ImportedSegment],
    rois: Mapping[str, Structure],
    is_converted: bool,
) -> dict[str, Structure]:
    """Return the structures by ROI Number. Raise `InputError` naming each one whose contours are not in `rois`."""
    matches: dict[str, Structure] = {}
    changed_names = []
    for structure in structures:
        segment = segments[structure.id]
        roi = rois.get(segment.roi_number)
        if roi is None or roi.id in matches:
            changed_names += [structure.name] if structure.stack else []
        elif segment.is_edited or (
            not roi.is_point_or_line and has_contour_changed(roi.stack, structure.stack, is_converted)
        ):
            changed_names.append(structure.name)
        else:
            matches[roi.id] = structure
    if changed_names:
        raise InputError(
            f"No copy was written, because the RTSTRUCT lacks the present contours of {_format_names(changed_names)}: "
            "they were edited or added, or this is not the imported file. The copy changes names only. To keep "
            "edits, export the segmentation to DICOM from the Data module."
        )
    return matches


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(f"“{name}”" for name in names)
