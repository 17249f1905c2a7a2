"""The games that a study can name: one module each, named as in study.toml, with a `GAME`."""

from importlib import import_module

from protocol.games.base import Game

MARIO = "mario"
"""The game of every study and session that names none."""

_NAMES = (
    MARIO,
    "endless",
)
GAMES: dict[str, Game] = {name: import_module(f"{__name__}.{name}").GAME for name in _NAMES}
EVENTS = {name: kind for game in GAMES.values() for name, kind in game.events.items()}
"""Every game's events."""
