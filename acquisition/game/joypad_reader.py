"""The joypads outside a game. pygame may not share a process with Qt, so a child reads them."""

from collections import deque
from typing import NamedTuple

from acquisition.game import PYGAME_ENVIRONMENT
from acquisition.game.mapping import Mapping, buttons_of
from acquisition.processes.pipe import Failure, ProcessPipe, spawn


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
        self._pipe: ProcessPipe | None = None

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
        if not self._pipe:
            _, self._pipe = spawn("acquisition.game.joypads", PYGAME_ENVIRONMENT)
            self._pipe.listen(self._receive)

    def close(self) -> None:
        """Tell the child to go."""
        if self._pipe:
            self._pipe.post(None)
            self._pipe = None

    def _receive(self, message: object) -> None:
        if isinstance(message, JoypadState):
            self.state = message
            self._changes.append(message)
        elif isinstance(message, Failure):
            self.fault = str(message)
