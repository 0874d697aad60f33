"""Display colors for new structures."""

import colorsys


def generate_distinct_color(index: int) -> tuple[float, float, float]:
    """Return red, green and blue from 0 to 1. Steps of the golden ratio keep the hues of near indices far apart."""
    return colorsys.hsv_to_rgb(index * 0.618 % 1, 0.65, 0.95)
