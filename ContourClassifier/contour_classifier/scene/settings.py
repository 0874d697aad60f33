"""The module's settings and their stored keys.

The clinic's files are in Slicer's application settings, so that they outlast a scene. The other settings are in the
module's parameter node, which is saved with the scene.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import slicer

MODULE_NAME = "ContourClassifier"

# Field of `Settings` → key in the group MODULE_NAME of the application settings. Values are paths.
APPLICATION_KEYS = {"profile": "profile", "template": "template", "model": "model", "gland_model": "gland_model"}

# Field of `Settings` → parameter of the parameter node. Values are JSON.
SCENE_KEYS = {
    "standard_colours": "standard_colours",
    "gland_cutoff": "gland_cutoff",
    "gland_uncertainty": "gland_uncertainty",
    "archive_input_directory": "archive_folder",
    "archive_output_directory": "archive_out",
    "archive_dry_run": "archive_dry_run",
    "archive_glands": "archive_glands",
}

# Node references of the parameter node.
SEGMENTATION_ROLE, VOLUME_ROLE, EXISTING_GLANDS_ROLE = "Segmentation", "Volume", "ExistingGlands"


@dataclass(frozen=True)
class Settings:
    """The settings that the panel and the console share. An empty path selects the default."""

    standard_colours: bool = False
    model: str = ""
    profile: str = ""
    template: str = ""
    gland_model: str = ""
    gland_cutoff: int = 0
    """The vote count that a voxel needs; 0 means a majority."""
    gland_uncertainty: bool = False
    archive_input_directory: str = ""
    archive_output_directory: str = ""
    archive_dry_run: bool = False
    archive_glands: bool = False


def get_parameter_node() -> Any:
    """Return the singleton that `ScriptedLoadableModuleLogic.getParameterNode` finds, creating it if needed."""
    node = _find_parameter_node()
    if node is None:
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetName(MODULE_NAME)
        node.SetSingletonTag(MODULE_NAME)
        node.SetAttribute("ModuleName", MODULE_NAME)
        node = slicer.mrmlScene.AddNode(node)
    return node


def load_settings() -> Settings:
    """Return the current settings.

    Scenes of release 0.1.0 hold the clinic's paths too. Such a path holds while that scene is open, and migrates to
    the application settings if it exists and they have no value yet.
    """
    node, application_settings = _find_parameter_node(), slicer.app.userSettings()
    parameters = {field: node and node.GetParameter(key) for field, key in (SCENE_KEYS | APPLICATION_KEYS).items()}
    values = {field: json.loads(text) for field, text in parameters.items() if text}
    for field, key in APPLICATION_KEYS.items():
        scene_path, key = values.get(field), f"{MODULE_NAME}/{key}"
        if scene_path and not application_settings.contains(key) and Path(scene_path).exists():
            application_settings.setValue(key, scene_path)
        values[field] = scene_path or application_settings.value(key) or ""
    return Settings(**values)


def save_settings(**changes: Any) -> None:
    """Store `changes` (field of `Settings` → value), and notify the observers of the parameter node."""
    Settings(**changes)  # raises TypeError for an unknown field
    node = get_parameter_node()
    with slicer.util.NodeModify(node):
        for field, value in changes.items():
            if key := APPLICATION_KEYS.get(field):
                slicer.app.userSettings().setValue(f"{MODULE_NAME}/{key}", str(value or ""))
                node.UnsetParameter(key)
            else:
                node.SetParameter(SCENE_KEYS[field], json.dumps(value, default=str))
        node.Modified()


def _find_parameter_node() -> Any:
    return slicer.mrmlScene.GetSingletonNode(MODULE_NAME, "vtkMRMLScriptedModuleNode")
