"""Which of a joypad's inputs press which NES buttons, remembered for each model of joypad.

Inputs are named as in SDL's controller database: `b3` is a button, `-a1` an axis pushed its
negative way, and `h0.4` a direction of a hat (1 up, 2 right, 4 down, 8 left).
"""

from collections.abc import Set

from pydantic import BaseModel

from acquisition.game.buttons import DOWN, LEFT, NAMES, RIGHT, SELECT, START, UP, A, B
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


class MappingSteps:
    """Learns a mapping as each NES button in turn is pressed and let go.

    `resting` are the inputs that read as pressed when nothing is: triggers, on many joypads.
    """

    def __init__(self, resting: Set[str]) -> None:
        self.mapping: Mapping = {}
        self.refused = 0
        """The button that the last press already belongs to, or 0."""
        self._resting = resting
        self._wanted = list(NAMES)
        self._pressed: Set[str] = frozenset()

    @property
    def wanted(self) -> int:
        """The button to press now; 0 when all are done."""
        return self._wanted[0] if self._wanted else 0

    def follow(self, active: Set[str]) -> None:
        """Take the joypad's next state."""
        pressed = active - self._resting
        if pressed or not self._pressed:
            self._pressed = self._pressed or pressed  # a thumb may roll on; the first input counts
            return
        self.refused = buttons_of(self._pressed, self.mapping)
        if self.wanted and not self.refused:
            self.mapping |= dict.fromkeys(self._pressed, self._wanted.pop(0))
        self._pressed = frozenset()

    def skip(self) -> None:
        """Leave the wanted button without an input."""
        del self._wanted[:1]
        self.refused = 0


def buttons_of(active: Set[str], mapping: Mapping) -> int:
    """The NES buttons that these inputs press."""
    return sum({mapping.get(name, 0) for name in active})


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
