"""A result's votes as a table node."""

import slicer
import vtk

from ..result import Result
from .frames import Node


def add_votes_table(result: Result, name: str) -> Node:
    """Return a new table node: a row for each structure, and a column of slice counts for each class with a vote."""
    votes = [entry.votes for entry in result]
    text_columns: dict[str, list] = {
        "Segment ID": [entry.id for entry in result],
        "Name": [entry.name for entry in result],
        "Organ": [entry.organ or "" for entry in result],
    }
    classes = next((entry.prediction.classes for entry in result if entry.prediction), ())
    count_columns = {class_name: [row.get(class_name, 0) for row in votes] for class_name in classes}
    columns = text_columns | {class_name: counts for class_name, counts in count_columns.items() if any(counts)}
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", slicer.mrmlScene.GenerateUniqueName(name))
    for heading, values in columns.items():
        column = vtk.vtkStringArray() if heading in text_columns else vtk.vtkIntArray()
        column.SetName(heading)
        for value in values:
            column.InsertNextValue(value)
        node.AddColumn(column)
    return node


def show_table(node: Node) -> None:
    """Show `node` in the table view, and switch to a layout that has such a view."""
    application = slicer.app.applicationLogic()
    application.GetSelectionNode().SetActiveTableID(node.GetID())
    if layout := slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode"):
        layout.SetViewArrangement(layout.SlicerLayoutFourUpTableView)
    application.PropagateTableSelection()
