"""A picture of an existing and a drawn contour on the CT."""

import io
from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont

from . import grids
from .comparison import Comparison

TILE_PIXELS = 256
MIN_FIELD_MM, MARGIN_MM = 96.0, 12.0
DISPLAY_RANGE_HU = (-160, 240)
GRAY_COUNT = 32  # few levels keep the PNG small
DRAWN_INDEX, EXISTING_INDEX, TEXT_INDEX = range(GRAY_COUNT, GRAY_COUNT + 3)
COLORS = [(86, 200, 255), (255, 170, 0), (255, 255, 255)]  # blue and orange differ with every color vision deficiency


def render_comparisons(ct: sitk.Image, comparisons: Sequence[Comparison]) -> bytes:
    """A PNG with a tile for each comparison: both outlines on the axial slice on which they differ most.

    The patient's left is on the right, as in radiology. The picture contains no text from the patient's files.

    Args:
        ct: The CT on which the glands were drawn.
        comparisons: At least one result of `compare` or `check_contours`.
    """
    picture = Image.new("P", (TILE_PIXELS * len(comparisons), TILE_PIXELS))
    for index, comparison in enumerate(comparisons):
        picture.paste(_render_tile(ct, comparison), (index * TILE_PIXELS, 0))
    grays = np.linspace(0, 255, GRAY_COUNT).round().repeat(3)
    picture.putpalette(np.append(grays, COLORS).astype(np.uint8).tobytes())
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", optimize=True)
    return buffer.getvalue()


def _render_tile(ct: sitk.Image, comparison: Comparison) -> Image.Image:
    candidates = {EXISTING_INDEX: comparison.existing_mask, DRAWN_INDEX: comparison.drawn_mask}
    masks = {color: sitk.ConstantPad(mask, [1] * 3, [1] * 3) for color, mask in candidates.items() if mask is not None}
    pixels, position = np.zeros((TILE_PIXELS, TILE_PIXELS), np.uint8), ""
    if masks:
        plane = _find_max_difference_plane(ct, list(masks.values()))
        hu = grids.sample_hu(ct, plane)[0]
        pixels[:] = np.interp(hu, DISPLAY_RANGE_HU, (0, GRAY_COUNT - 1)).round()
        is_dash = (np.indices(pixels.shape) // 4).sum(axis=0) % 2 == 0  # coinciding outlines alternate
        for color, mask in masks.items():
            inside = sitk.GetImageFromArray((grids.sample_image(mask, plane)[0] >= 0.5).view(np.uint8))
            is_outline = sitk.GetArrayFromImage(sitk.BinaryContour(inside, fullyConnected=True)) > 0
            pixels[is_outline & ((pixels < GRAY_COUNT) | is_dash)] = color
        position = f"   z = {plane.GetOrigin()[2]:.1f} mm"
    tile = Image.frombytes("P", pixels.shape, pixels.tobytes())
    draw, font = ImageDraw.Draw(tile), ImageFont.load_default(13)
    draw.rectangle((0, 0, TILE_PIXELS, 17), 0)
    draw.rectangle((0, TILE_PIXELS - 18, TILE_PIXELS, TILE_PIXELS), 0)
    draw.text((4, 1), comparison.name + position, TEXT_INDEX, font)
    legend = (
        ("existing", comparison.existing_volume_cc, EXISTING_INDEX),
        ("drawn", comparison.drawn_volume_cc, DRAWN_INDEX),
    )
    for column, (label, volume_cc, color) in enumerate(legend):
        text = f"{label}: none" if volume_cc is None else f"{label} {volume_cc:.1f} cc"
        draw.text((4 + column * TILE_PIXELS // 2, TILE_PIXELS - 17), text, color, font)
    return tile


def _find_max_difference_plane(ct: sitk.Image, masks: Sequence[sitk.Image]) -> sitk.Image:
    """The grid of one tile, at the height at which the most area lies in exactly one of `masks`."""
    corners = np.concatenate([grids.compute_corners_lps_mm(mask) for mask in masks])
    center, extent_mm = (corners.min(axis=0) + corners.max(axis=0)) / 2, np.ptp(corners, axis=0)
    field_mm = max(extent_mm[:2].max() + 2 * MARGIN_MM, MIN_FIELD_MM)
    spacing_mm = np.array([field_mm / 96, field_mm / 96, grids.get_patient_spacing_mm(ct)[2]])
    grid = grids.create_aligned_grid(ct, center, grids.compute_grid_size(extent_mm, spacing_mm), spacing_mm, False)
    mask_counts = np.sum([grids.sample_image(mask, grid) >= 0.5 for mask in masks], axis=0)
    # The second term picks the largest cross-section of equal masks.
    slice_index = int(((mask_counts == 1) + 1e-3 * mask_counts).sum(axis=(1, 2)).argmax())
    plane = grids.create_grid(center, (field_mm, field_mm, 1), (field_mm / TILE_PIXELS,) * 2 + (1,))[:, :, :1]
    plane.SetOrigin((*plane.GetOrigin()[:2], grid.TransformIndexToPhysicalPoint((0, 0, slice_index))[2]))
    return plane
