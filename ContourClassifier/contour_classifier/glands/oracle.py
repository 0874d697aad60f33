"""The window search of van Rooij et al. It needs the reference contour, so it is only an upper bound in evaluation."""

from functools import cache
from itertools import product

import SimpleITK as sitk

from .crop import Crop
from .ensemble import count_votes, get_majority_count
from .gland_types import Window
from .metrics import compute_dice
from .model import GlandModel
from .prediction import predict_gland

CENTERS_HU, WIDTHS_HU = range(-100, 401, 10), range(100, 1001, 50)


def compute_oracle_dice(ct: sitk.Image, crop: Crop, model: GlandModel, reference: sitk.Image) -> float:
    """The ensemble's Dice against `reference` in the best window of `CENTERS_HU` and `WIDTHS_HU`.

    One member scores a sparse grid of windows and climbs from the best; the ensemble then scores its top three.
    """

    @cache
    def score_window(window: Window, member_count: int = 1) -> float:
        prediction = predict_gland(ct, crop, window, model.select_members(member_count))
        votes = count_votes(prediction.probabilities, prediction.grid, ct, model.config.vote_probability)
        return compute_dice(votes >= get_majority_count(member_count), reference)

    windows = [Window(*pair) for pair in product(CENTERS_HU[5::10], WIDTHS_HU[2::6])]
    for center_step, width_step in ((50, 150), (20, 100), (10, 50)):
        best = max(windows, key=score_window)
        moves = ((center_step, 0), (-center_step, 0), (0, width_step), (0, -width_step))
        neighbors = [Window(best.center_hu + center, best.width_hu + width) for center, width in moves]
        windows += [w for w in neighbors if w.center_hu in CENTERS_HU and w.width_hu in WIDTHS_HU and w not in windows]
    return max(score_window(window, model.member_count) for window in sorted(windows, key=score_window)[-3:])
