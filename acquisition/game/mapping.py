"""Which of a joypad's inputs press which NES buttons, remembered for each model of joypad.

Inputs are named as in SDL's controller database: `b3` is a button, `-a1` an axis pushed its
negative way, and `h0.4` a direction of a hat (1 up, 2 right, 4 down, 8 left).
"""

from pydantic import BaseModel

from acquisition.game.buttons import DOWN, LEFT, RIGHT, SELECT, START, UP, A, B
from acquisition.machine import recall, remember

type Mapping = dict[str, int]

_SETTINGS = "joypads"
_DIRECTIONS = {"-a0": LEFT, "+a0": RIGHT, "-a1": UP, "+a1": DOWN}
_DIRECTIONS |= {"h0.1": UP, "h0.2": RIGHT, "h0.4": DOWN, "h0.8": LEFT}
_USUAL_BUTTONS = {"b0": B, "b1": A, "b2": B, "b3": A, "b8": SELECT, "b9": START}
_SDL_NAMES = {"a": B, "b": A, "x": B, "y": A, "back": SELECT, "start": START}  # by position
_SDL_NAMES |= {"dpup": UP, "dpdown": DOWN, "dpleft": LEFT, "dpright": RIGHT}
_SDL_STICK = {"leftx": (LEFT, RIGHT), "lefty": (UP, DOWN)}


class _Remembered(BaseModel):
    joypads: dict[str, Mapping] = {}


def default_mapping(layout: dict[str, str]) -> Mapping:
    """A mapping from the layout in SDL's database, or the commonest one if `layout` is empty."""
    mapping = {layout[name]: button for name, button in _SDL_NAMES.items() if name in layout}
    for name, buttons in _SDL_STICK.items():
        if (axis := layout.get(name, "")).startswith("a"):
            signs = "+-" if axis.endswith("~") else "-+"
            mapping |= {s + axis.rstrip("~"): b for s, b in zip(signs, buttons, strict=True)}
    return mapping or _DIRECTIONS | _USUAL_BUTTONS


def recall_mapping(model: str) -> Mapping | None:
    """The mapping that was set up on this computer for a model of joypad, if any."""
    return recall(_SETTINGS, _Remembered).joypads.get(model)


def remember_mapping(model: str, mapping: Mapping) -> None:
    """Keep a model's mapping on this computer."""
    remembered = recall(_SETTINGS, _Remembered)
    remembered.joypads[model] = mapping
    remember(_SETTINGS, remembered)
