"""Colours that the window and exported pictures share."""

CURVE_COLOURS = "#c8372d", "#0b6fb8", "#0a8562", "#b36b00", "#9a4a9c", "#59616f"
"""On a light ground. Colour-blind people can tell them apart."""
