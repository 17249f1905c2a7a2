"""The one colour scheme of the window's plots, saved figures and reports."""

CURVE_COLOURS = "#c8372d", "#0b6fb8", "#0a8562", "#b36b00", "#9a4a9c", "#59616f"
"""On a light ground. Colour-blind people can tell them apart."""
DARK_CURVE_COLOURS = "#ff8073", "#5cb8f5", "#46cfa3", "#f0b040", "#d696d8", "#a0a8b6"
"""The same on a dark ground."""
RED, BLUE, GREEN, AMBER, VIOLET, GREY = range(6)
"""Their places. Grey is for baselines."""
ROLE_COLOURS = {"success": GREEN, "setback": RED, "bonus": BLUE}
"""Of a game's key events."""
