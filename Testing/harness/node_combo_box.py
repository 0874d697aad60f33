"""Stand-in for qMRMLNodeComboBox."""

import qt
import slicer


class qMRMLNodeComboBox(qt.QWidget):
    """Like the real class it is no QComboBox: no count, no currentIndex."""

    def __init__(self, parent=None):
        qt.QWidget.__init__(self, parent)
        self.nodeTypes = []
        self.showChildNodeTypes = True
        self._scene = None
        self._observers = []
        self._slots = []  # a Qt signal cannot carry VTK objects without CTK's converters
        self._combo = qt.QComboBox()
        self._combo.currentIndexChanged.connect(self._emit_signal)
        layout = qt.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._combo)

    def connect(self, signal, slot):
        assert signal == "currentNodeChanged(vtkMRMLNode*)", signal
        self._slots.append(slot)

    def setMRMLScene(self, scene):
        for observer in self._observers:
            self._scene.RemoveObserver(observer)
        events = (scene.NodeAddedEvent, scene.NodeRemovedEvent) if scene else ()
        self._scene, self._observers = scene, [scene.AddObserver(event, self._refresh_items) for event in events]
        self._refresh_items()

    def currentNode(self):
        has_selection = self._scene and self._combo.currentIndex >= 0
        return self._scene.GetNodeByID(self._combo.currentData) if has_selection else None

    def setCurrentNode(self, node):
        self._combo.currentIndex = self._combo.findData(node.GetID()) if node else -1

    def _emit_signal(self):
        for slot in self._slots:
            slot(self.currentNode())

    def _refresh_items(self, *_):
        nodes = {
            node.GetID(): node
            for node_class in (self.nodeTypes if self._scene else ())
            for node in slicer.util.getNodesByClass(node_class, self._scene)
            if not node.GetHideFromEditors() and (self.showChildNodeTypes or node.GetClassName() == node_class)
        }
        for row in reversed(range(self._combo.count)):
            if nodes.pop(self._combo.itemData(row), None) is None:
                self._combo.removeItem(row)
        for node_id, node in nodes.items():
            self._combo.addItem(node.GetName(), node_id)
