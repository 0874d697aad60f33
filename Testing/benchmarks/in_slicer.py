"""Times the panel and the console on real MRML and PythonQt, and prints seconds as JSON.

    PYTHONQT_PREFIX=... python Testing/benchmarks/in_slicer.py DATA

DATA is the directory of real patients. `panel_s` lasts from the click until the table is painted; `read_s` and
`table_s` are the parts of it that read the node and fill the table.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from timing import measure_seconds

TESTING = Path(__file__).parents[1]
WHOLE_BODY_MASKS = "trunk/cases/totalsegmentator-s0327/masks"
HEAD_CT = "rtstruct/headneck-rtog/CT"


def read_whole_body_masks(data_directory):
    """Return name → cropped mask and its matrix to LPS, for the 110 structures of a whole-body segmentation."""
    from contour_classifier.io.grid import get_ijk_to_lps_mm

    images = {path.stem: sitk.ReadImage(path) for path in sorted((data_directory / WHOLE_BODY_MASKS).iterdir())}
    return {name: (sitk.GetArrayFromImage(image), get_ijk_to_lps_mm(image)) for name, image in images.items()}


def create_full_grid_node(masks, min_shape=(1, 1, 1)):
    """Return `masks`, which share one lattice, as uncropped labelmaps with a layer for each group of disjoint masks."""
    import slicer

    from contour_classifier.io.grid import Volume
    from contour_classifier.scene.labelmap import LABELMAP
    from contour_classifier.scene.write import add_segmentation, create_oriented_image

    volumes = [Volume(mask > 0, matrix) for mask, matrix in masks.values()]
    ijk_to_lps_mm = volumes[0].ijk_to_lps_mm.copy()
    ijk_to_lps_mm[:3, 3] = np.min([volume.ijk_to_lps_mm[:3, 3] for volume in volumes], axis=0)
    boxes = [volume.find_box(ijk_to_lps_mm) for volume in volumes]
    shape = np.max([min_shape, *([side.stop for side in box] for box in boxes)], axis=0)
    layers, layer_indices = [], []
    for label, (volume, box) in enumerate(zip(volumes, boxes, strict=True), 1):
        index = next((index for index, layer in enumerate(layers) if not layer[box][volume.voxels].any()), len(layers))
        if index == len(layers):
            layers.append(np.zeros(shape, np.uint8))
        layers[index][box][volume.voxels] = label
        layer_indices.append(index)
    images = [create_oriented_image(layer, ijk_to_lps_mm) for layer in layers]
    node = add_segmentation("Full grid")
    for label, (name, index) in enumerate(zip(masks, layer_indices, strict=True), 1):
        segment = slicer.vtkSegment(name=name, label_value=label)
        segment.AddRepresentation(LABELMAP, images[index])
        node.GetSegmentation().AddSegment(segment)
    return node


def measure_first_call(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure_names(widget, node, repeat_count):
    from contour_classifier.scene.read import SegmentationSnapshot
    from support.slicer_user import get_status_text, press_button, process_events

    names = widget.panel.names
    names.selector.setCurrentNode(node)
    click = partial(press_button, names, names.classify_button)
    figures = {"panel_first_click_s": measure_first_call(click), "panel_s": measure_seconds(click, repeat_count)}
    assert names.review, get_status_text(names)

    def fill_table():
        names.table.show_review(names.review, {}, {})
        process_events()

    figures |= {
        "read_s": measure_seconds(lambda: list(SegmentationSnapshot(node).read_structures()), repeat_count),
        "table_s": measure_seconds(fill_table, repeat_count),
        "console_s": measure_seconds(partial(widget.logic.classify, node), repeat_count),
        "slices": sum(len(entry.structure.stack or ()) for entry in names.review.result),
    }
    if names.apply_button.enabled:  # a set whose names are all standard has nothing to apply
        figures["apply_s"] = measure_first_call(partial(press_button, names, names.apply_button))
    return figures


def measure_glands(widget, ct_path, repeat_count):
    from contour_classifier.io.ct import read_ct
    from support.slicer_scenes import create_volume_node
    from support.slicer_user import get_status_text, press_button

    glands, volume = widget.panel.glands, create_volume_node(read_ct(ct_path))
    figures = {"panel_first_click_s": measure_first_call(partial(press_button, glands, glands.segment_button))}
    assert glands.drawn, get_status_text(glands)
    return figures | {
        "cutoff_s": measure_seconds(lambda: glands.cutoff.setValue(glands.cutoff.value + 1), repeat_count),
        "console_s": measure_seconds(partial(widget.logic.segment_glands, volume), repeat_count),
    }


def run_benchmark(data_directory, repeat_count=3):
    """Call it once in a new process: the first click of the first case imports ONNX Runtime and loads the model."""
    sys.path += [str(TESTING), str(TESTING / "harness")]
    import slicer_app

    slicer_app.start_application()
    import slicer

    from support.slicer_scenes import CONTOURS, SURFACE, create_phantom_node, get_phantom_shapes
    from support.slicer_user import open_panel

    widget, figures = open_panel(), {}
    phantom_masks = {shape.name: shape.mask() for shape in get_phantom_shapes(40)}
    for case, create_node in {
        "40 segments, 512 x 512 x 200": partial(create_full_grid_node, phantom_masks, (200, 512, 512)),
        "110 segments, whole body": partial(create_full_grid_node, read_whole_body_masks(data_directory)),
        "40 planar contours": partial(create_phantom_node, CONTOURS, 40),
        "40 closed surfaces": partial(create_phantom_node, SURFACE, 40),
        "24 segments, cropped": widget.logic.load_example,
    }.items():
        figures[case] = measure_names(widget, create_node(), repeat_count)
        slicer.mrmlScene.Clear()
    figures["glands"] = measure_glands(widget, data_directory / HEAD_CT, repeat_count)
    widget.cleanup()
    return {case: {key: round(value, 3) for key, value in row.items()} for case, row in figures.items()}


if __name__ == "__main__":
    print(json.dumps(run_benchmark(Path(sys.argv[1])), indent=2))
