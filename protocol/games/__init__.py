"""The games that a study can name: one module each, named as in study.toml, with a `GAME`."""

from importlib import import_module

from protocol.games.base import GAMES as GAMES
from protocol.games.base import MARIO as MARIO

_NAMES = (
    MARIO,
    "endless",
)
GAMES.update({name: import_module(f"{__name__}.{name}").GAME for name in _NAMES})
EVENTS = {name: kind for game in GAMES.values() for name, kind in game.events.items()}
"""Every game's events."""
