"""The games that a study can name. To add one, describe it with a `Game` and list it here."""

from protocol.games import endless, mario
from protocol.games.base import Game

MARIO = "mario"
"""The game of every study and session that names none."""

GAMES: dict[str, Game] = {
    MARIO: mario.GAME,
    "endless": endless.GAME,
}
