"""Synchronization of widgets with the settings and the scene, across closing and opening scenes."""

from collections.abc import Callable

import qt
import slicer
import vtk
from slicer.util import VTKObservationMixin

from ..scene import settings
from ..scene.frames import Node
from .controls import Widget

_CHANGE_SIGNALS = {"checked": "toggled(bool)", "text": "textChanged(QString)"}


class SettingsBindings:
    """Two-way bindings between widgets and settings. `listeners` are called with the settings after each change."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[settings.Settings], None]] = []
        self._properties: list[tuple[Widget, str, str]] = []
        self._selectors: list[tuple[Widget, str]] = []
        self._observers = VTKObservationMixin()
        self._is_storing_enabled = False

    def connect_property(self, widget: Widget, qt_property: str, field: str) -> None:
        """Bind `qt_property` of `widget` to `field` of the settings."""

        def store_value(value: object) -> None:
            if self._should_store():
                settings.save_settings(**{field: value})

        self._properties.append((widget, qt_property, field))
        widget.connect(_CHANGE_SIGNALS[qt_property], store_value)

    def connect_selector(self, selector: Widget, role: str, on_node_changed: Callable[[], None]) -> None:
        """Bind the node of `selector` to the parameter node's reference `role`."""
        current_node = selector.currentNode()

        def store_node(node: Node) -> None:
            nonlocal current_node
            if node is current_node:  # the selector also signals when only the index of its node changes
                return
            current_node = node
            if self._should_store():
                settings.get_parameter_node().SetNodeReferenceID(role, node.GetID() if node else None)
            on_node_changed()

        self._selectors.append((selector, role))
        selector.connect("currentNodeChanged(vtkMRMLNode*)", store_node)

    def start_observing(self, *_event: object) -> None:
        """Show the stored settings, now and whenever they change. A new scene may bring a new parameter node."""
        self._observers.removeObservers()
        scene = slicer.mrmlScene
        self._observers.addObserver(scene, scene.EndCloseEvent, self.start_observing)
        self._observers.addObserver(scene, scene.EndImportEvent, self.start_observing)
        self._observers.addObserver(settings.get_parameter_node(), vtk.vtkCommand.ModifiedEvent, self._update_widgets)
        self._update_widgets()

    def stop_observing(self) -> None:
        self._is_storing_enabled = False
        self._observers.removeObservers()
        for selector, _role in self._selectors:
            selector.setMRMLScene(None)

    def _should_store(self) -> bool:
        return self._is_storing_enabled and not (slicer.mrmlScene.IsClosing() or slicer.mrmlScene.IsImporting())

    def _update_widgets(self, *_event: object) -> None:
        stored = settings.load_settings()
        self._is_storing_enabled = False
        for widget, qt_property, field in self._properties:
            if getattr(widget, qt_property) != getattr(stored, field):  # setting a text moves its cursor
                setattr(widget, qt_property, getattr(stored, field))
        for selector, role in self._selectors:
            if node := settings.get_parameter_node().GetNodeReference(role):
                selector.setCurrentNode(node)
        self._is_storing_enabled = True
        for listener in self.listeners:
            listener(stored)


class SegmentObserver:
    """Calls `on_change` once after each burst of changes to a node's segments, such as a loader's or a script's."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._observers = VTKObservationMixin()
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", on_change)

    def set_node(self, node: Node) -> None:
        self._observers.removeObservers()
        self._timer.stop()
        events = slicer.vtkSegmentation
        for event in (events.SegmentAdded, events.SegmentModified, events.SegmentRemoved) if node else ():
            self._observers.addObserver(node, event, lambda *_event: self._timer.start(0))
