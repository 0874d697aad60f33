"""Adds to slicer-core what the desktop application would provide. MRML and Qt stay real.

`python Testing/harness/slicer_app.py SCRIPT ARGUMENTS...` stands in for `Slicer --no-main-window --python-script`.
"""

import runpy
import sys
import tempfile
import types
import unittest
from pathlib import Path

import qt
import slicer
import vtk
from node_combo_box import qMRMLNodeComboBox

MODULE_DIRECTORY = Path(__file__).parents[2] / "ContourClassifier"
_temporary_directory = tempfile.TemporaryDirectory()


class Application:
    """Stand-in for qSlicerApplication. The settings are a real QSettings, in a temporary file."""

    majorVersion, minorVersion = 5, 12
    temporaryPath = _temporary_directory.name
    commandOptions = types.SimpleNamespace
    exit = staticmethod(sys.exit)

    def __init__(self, logic):
        self._logic, self._startup_slots = logic, []
        self._settings = qt.QSettings(str(Path(self.temporaryPath, "Slicer.ini")), qt.QSettings.IniFormat)

    def applicationLogic(self):
        return self._logic

    def userSettings(self):
        return self._settings

    def connect(self, signal, slot):
        assert signal == "startupCompleted()", signal
        self._startup_slots.append(slot)

    def startupCompleted(self):
        while self._startup_slots:
            self._startup_slots.pop()()


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        pass


class ScriptedLoadableModuleTest(unittest.TestCase):
    pass


def _register_module(name, **members):
    module = sys.modules[f"slicer.{name}"] = types.ModuleType(f"slicer.{name}")
    vars(module).update(members)
    setattr(slicer, name, module)


def _save_node(node, path):
    storage = node.GetScene().AddNewNodeByClass(node.GetDefaultStorageNodeClassName(path))
    storage.SetFileName(path)
    return bool(storage.WriteData(node))


def _create_scene():
    scene = slicer.vtkMRMLScene()
    cache, io = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(_temporary_directory.name)  # reading an .mrb unpacks here
    io.SetCacheManager(cache)
    scene.SetCacheManager(cache)
    scene.SetDataIOManager(io)
    for name, orientation in {"Red": "Axial", "Yellow": "Sagittal", "Green": "Coronal"}.items():
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
        view, layers = scene.CreateNodeByClass("vtkMRMLSliceNode"), slicer.vtkMRMLSliceCompositeNode()
        view.UnRegister(None)
        view.SetOrientation(orientation)
        view.SetDefaultOrientation(orientation)
        for node in (view, layers):
            node.SetLayoutName(name)
            scene.AddNode(node)
    scene.AddObserver(scene.NodeAddedEvent, _add_hierarchy_item)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _remove_hierarchy_item)
    return scene


@vtk.calldata_type(vtk.VTK_OBJECT)
def _add_hierarchy_item(scene, _event, node):
    """Slicer's subject hierarchy plugins give each new data node an item directly under the scene."""
    if node.IsA("vtkMRMLDisplayableNode") and not scene.IsImporting():
        hierarchy = scene.GetSubjectHierarchyNode()
        hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_hierarchy_item(scene, _event, node):
    if node.IsA("vtkMRMLDisplayableNode") and not scene.IsClosing():
        hierarchy = scene.GetSubjectHierarchyNode()
        if item := hierarchy.GetItemByDataNode(node):
            hierarchy.RemoveItem(item, False, False)


def start_application():
    scene = slicer.mrmlScene = _create_scene()
    app_logic = slicer.vtkSlicerApplicationLogic()
    app_logic.SetMRMLScene(scene)

    def create_module(logic):
        logic.SetMRMLApplicationLogic(app_logic)
        logic.SetMRMLScene(scene)
        return types.SimpleNamespace(logic=lambda: logic)

    vtk.vtkObject.GlobalWarningDisplayOff()  # slicer-core lacks the default terminology lists
    slicer.modules = types.SimpleNamespace(
        colors=create_module(slicer.vtkMRMLColorLogic()),
        segmentations=create_module(slicer.vtkSlicerSegmentationsModuleLogic()),
        terminologies=create_module(slicer.vtkSlicerTerminologiesModuleLogic()),
    )
    vtk.vtkObject.GlobalWarningDisplayOn()
    slicer.modules.colors.logic().AddDefaultColorNodes()
    app_logic.SetModuleLogic("Colors", slicer.modules.colors.logic())
    slicer.app = Application(app_logic)
    slicer.util.loadSegmentation = slicer.modules.segmentations.logic().LoadSegmentationFromFile
    slicer.util.saveNode = _save_node
    slicer.qMRMLNodeComboBox = qMRMLNodeComboBox
    _register_module("i18n", tr=lambda text: text, translate=lambda context, text: text)
    bases = ScriptedLoadableModule, ScriptedLoadableModuleWidget, ScriptedLoadableModuleLogic
    _register_module("ScriptedLoadableModule", **{base.__name__: base for base in (*bases, ScriptedLoadableModuleTest)})
    qt.QApplication.setStyle("Fusion")
    qt.QApplication.setFont(qt.QFont("DejaVu Sans", 9))
    sys.path.insert(0, str(MODULE_DIRECTORY))
    from ContourClassifier import ContourClassifier

    ContourClassifier(types.SimpleNamespace())
    slicer.app.startupCompleted()


if __name__ == "__main__":
    start_application()
    del sys.argv[0]
    runpy.run_path(sys.argv[0], {"slicer": slicer}, "__main__")
