"""The terminology of renamed segments, as Slicer's Terminologies module resolves it."""

import pytest
import slicer

from contour_classifier.anatomy.organs import ORGAN_TABLE
from contour_classifier.io.terminology import create_terminology_entry
from contour_classifier.naming import STANDARD_NAMES
from support.slicer_scenes import create_phantom_node, get_segment, get_segment_id

pytestmark = pytest.mark.usefixtures("stub_predictions")


@pytest.fixture(autouse=True)
def segmentation():
    """The module loads its list with the first segmentation of the session, without the panel."""
    return slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")


def resolve_entry(text):
    """Return the entry as the picker would show it, or None if no loaded list holds its type and modifier."""
    terminologies, entry = slicer.modules.terminologies.logic(), slicer.vtkSlicerTerminologyEntry()
    assert terminologies.DeserializeTerminologyEntry(text, entry)
    terminologies.UpdateEntryFromLoadedTerminologies(entry, [entry.GetTerminologyContextName()], [])
    # The label is not part of the entry's text: only a list can supply it.
    return entry if entry.GetTypeObject().GetSlicerLabel() or entry.GetTypeModifierObject().GetSlicerLabel() else None


def test_the_list_holds_every_organ_with_its_side_and_color():
    for name, organ in ORGAN_TABLE.items():
        entry = resolve_entry(create_terminology_entry(name))
        concept = entry.GetTypeModifierObject() if organ.side else entry.GetTypeObject()
        assert entry.GetTypeObject().GetCodeValue() == organ.snomed_code
        assert concept.GetCodeMeaning() == {"L": "Left", "R": "Right", None: organ.snomed_meaning}[organ.side]
        assert concept.GetSlicerLabel() == name
        assert concept.GetRecommendedDisplayRGBValue() == tuple(round(255 * channel) for channel in organ.color)


def test_the_list_holds_every_entry_that_apply_can_write():
    entries = set(map(create_terminology_entry, STANDARD_NAMES)) - {None}
    assert len(entries) > len(ORGAN_TABLE)
    assert [entry for entry in entries if not resolve_entry(entry)] == []


def test_a_type_outside_the_list_is_not_resolved():
    assert resolve_entry(create_terminology_entry("Lens_L").replace("78076003", "1")) is None


@pytest.mark.parametrize("new_name", ["Parotid_R^2", "Musc_Masseter_R", "GTVn", "zHelper"])
def test_the_terminology_follows_a_corrected_name(logic, new_name):
    node = create_phantom_node(count=10)
    segment, segment_id = get_segment(node, "lt par"), get_segment_id(node, "lt par")
    segment.SetName("Parotid_L")
    segment.SetTerminology(imported := create_terminology_entry("Parotid_L"))
    logic.apply(node, logic.classify(node), {segment_id: new_name})
    assert "Left" not in segment.GetTerminology()
    assert ("Parotid gland~SCT^24028007^Right" in segment.GetTerminology()) == new_name.startswith("Parotid")
    assert ("Parotid" in segment.GetTerminology()) == new_name.startswith("Parotid")
    logic.revert(node)
    assert segment.GetTerminology() == imported
