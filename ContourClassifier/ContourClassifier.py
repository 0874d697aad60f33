"""Slicer's entry point to Contour Classifier. It runs at start-up, so it imports no large package."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from contour_classifier.errors import InputError
from contour_classifier.scene import requirements
from contour_classifier.scene.logic import Logic


class ContourClassifier(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Contour Classifier")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Radiotherapy")]
        parent.dependencies = ["Segmentations", "Terminologies"]
        parent.contributors = ["The ContourClassifier project"]
        parent.helpText = _(
            "<p>Gives the contours of any body site their AAPM TG-263 names. Each present name is checked against "
            "the contour's shape and position, and the main organs of the head, neck, thorax, abdomen and pelvis "
            "are recognised without a name.</p>"
            "<p>Choose a segmentation, or <b>Load example</b>, and click <b>Classify structures</b>. Read the "
            "coloured rows, tick what you accept, and click <b>Apply</b>. <b>Revert</b> takes it all back.</p>"
            "<p>This is research software, not a medical device.</p>"
        )
        parent.acknowledgementText = _(
            "After the methods of Livermore et al. (2022) and van Rooij et al. (2020). The model card in the "
            "documentation credits the public data that the networks were trained on."
        )
        if requirements.is_slicer_supported():
            slicer.app.connect("startupCompleted()", self.observe_scene)

    def observe_scene(self) -> None:
        self._observer = slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAddedEvent, self.on_node_added)
        self.on_node_added()

    def on_node_added(self, *_event: object) -> None:
        """Load our terminology list with the first segmentation, which may cite it even if the panel stays closed."""
        if slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLSegmentationNode"):
            slicer.mrmlScene.RemoveObserver(self._observer)
            from contour_classifier.scene.terminology import load_terminology

            load_terminology()


class ContourClassifierLogic(Logic, ScriptedLoadableModuleLogic):
    """The operations of the panel, for Slicer's Python console and for scripts."""


class ContourClassifierWidget(ScriptedLoadableModuleWidget):
    panel: Any = None

    def setup(self) -> None:
        super().setup()
        self.logic = ContourClassifierLogic()
        try:
            requirements.check_slicer_version()
        except InputError as error:
            message = qt.QLabel(str(error))
            message.wordWrap = True
            self.layout.addWidget(message, 1, qt.Qt.AlignTop)
            return
        from contour_classifier.ui.panel import Panel

        self.panel = Panel(self.logic, self.layout)

    def cleanup(self) -> None:
        if self.panel:
            self.panel.close_sections()


class ContourClassifierTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        """Classify, rename and revert the example. The other nodes of the scene are left unchanged."""
        requirements.check_slicer_version()
        if not requirements.is_installed(requirements.RUNTIME):
            self.skipTest("ONNX Runtime is not installed: run ContourClassifierLogic().install_runtime() once.")
        logic = ContourClassifierLogic()
        node = logic.load_example()
        try:
            segment_id = node.GetSegmentation().GetSegmentIdBySegmentName("lt par")
            segment = node.GetSegmentation().GetSegment(segment_id)
            result = logic.classify(node)
            self.assertEqual({entry.id: entry.organ for entry in result}[segment_id], "Parotid_L")
            logic.apply(node, result)
            self.assertIn("Parotid gland", segment.GetTerminology())
            self.assertNotEqual(segment.GetName(), "lt par")
            logic.revert(node)
            self.assertEqual(segment.GetName(), "lt par")
        finally:
            slicer.mrmlScene.RemoveNode(node)
