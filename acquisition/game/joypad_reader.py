"""The joypads outside a game. pygame may not share a process with Qt, so a child reads them."""

from collections import deque
from typing import NamedTuple

from acquisition.game.link import Failure, Link, spawn
from acquisition.game.mapping import Mapping, buttons_of


class JoypadState(NamedTuple):
    """The joypad that was last plugged in or pressed; `model` is empty if there is none."""

    model: str = ""
    name: str = ""
    active: frozenset[str] = frozenset()
    """Its pressed inputs, named as in `mapping`."""
    mapping: Mapping = {}  # noqa: RUF012


class JoypadReader:
    """Follows the joypads from `start` to `close`. Nothing here blocks."""

    def __init__(self) -> None:
        self.state: JoypadState | None = None
        """The latest state; None until the child has looked."""
        self.fault = ""
        """Why joypads cannot be read, if so."""
        self._changes: deque[JoypadState] = deque(maxlen=1000)
        self._link: Link | None = None

    @property
    def buttons(self) -> int:
        """The NES buttons held, under the remembered mapping."""
        state = self.state
        return buttons_of(state.active, state.mapping) if state else 0

    def changes(self) -> list[JoypadState]:
        """Every state since the last call, so that no tap is missed."""
        return [self._changes.popleft() for _ in range(len(self._changes))]

    def start(self) -> None:
        """Start the child, unless it is running."""
        if not self._link:
            _, self._link = spawn("acquisition.game.joypads")
            self._link.listen(self._receive)

    def close(self) -> None:
        """Tell the child to go."""
        if self._link:
            self._link.post(None)
            self._link = None

    def _receive(self, message: object) -> None:
        if isinstance(message, JoypadState):
            self.state = message
            self._changes.append(message)
        elif isinstance(message, Failure):
            self.fault = str(message)
