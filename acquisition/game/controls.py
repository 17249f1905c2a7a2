"""The keyboard, the joypads and the simulated player, merged into one button byte."""

from collections.abc import Callable

import pygame

from acquisition.clock import now
from acquisition.game.buttons import DOWN, LEFT, RIGHT, SELECT, START, UP, A, B
from acquisition.game.joypads import Joypad, Joypads
from acquisition.game.messages import KEYBOARD, Notice
from protocol.stages import FRAME_RATE

_KEYS = {
    pygame.K_UP: UP,
    pygame.K_DOWN: DOWN,
    pygame.K_LEFT: LEFT,
    pygame.K_RIGHT: RIGHT,
    pygame.K_x: A,
    pygame.K_SPACE: A,
    pygame.K_z: B,
    pygame.K_BACKSPACE: SELECT,
    pygame.K_RETURN: START,
}
_PLACES = {pygame.KSCAN_X: A, pygame.KSCAN_Z: B}  # for layouts with other letters there
_OPERATOR_KEYS = {
    pygame.K_F9: "marker_key",
    pygame.K_F10: "pause_key",
    pygame.K_ESCAPE: "pause_key",
}
_DIGITS = {  # by their places: some layouts need Shift for them
    getattr(pygame, f"KSCAN_{row}{digit}"): str(digit)
    for row in ("", "KP_")
    for digit in range(1, 10)
}
_HANDS_OFF = 10 * FRAME_RATE  # frames without a press after which the simulated player is back
_SIMULATED = "simulated"


class PlayerInput:
    """Reads SDL's events. Every other event, a request to close the window too, is ignored."""

    def __init__(self, notify: Callable[[Notice], None]) -> None:
        self.missing = False
        """Whether the joypad in use has been unplugged, with nothing in its place."""
        self._notify = notify
        self._joypads = Joypads()
        self._in_use: Joypad | None = None
        self._keys: dict[int, int] = {}
        self._held: dict[int | str, int] = {}
        self._tapped = 0
        self._untouched = _HANDS_OFF

    @property
    def name(self) -> str:
        """The device that was last plugged in or pressed."""
        return self._in_use.name if self._in_use else KEYBOARD

    @property
    def taken_over(self) -> bool:
        """Whether a person has pressed a button lately."""
        return self._untouched < _HANDS_OFF

    def load_mappings(self) -> None:
        """Take up mappings that were changed since the joypads were plugged in."""
        for joypad in self._joypads.values():
            joypad.load_mapping()
            self._held[joypad.id] = joypad.buttons

    def poll(self) -> None:
        """Take in what has happened since the last call."""
        for event in pygame.event.get():
            if event.type in (pygame.KEYDOWN, pygame.KEYUP):
                self._key(event)
            elif joypad := self._joypads.follow(event):
                self._joypad(event, joypad)

    def read(self, simulated: int = 0) -> int:
        """The buttons held now, and those pressed at any time since the last reading."""
        self.poll()
        self._hold(_SIMULATED, 0 if self.taken_over else simulated)
        buttons, self._tapped = self._tapped, 0
        for held in self._held.values():
            buttons |= held
        self._untouched = 0 if buttons & ~self._held[_SIMULATED] else self._untouched + 1
        return buttons

    def forget_taps(self) -> None:
        """Keep what was tapped during a pause out of the next frame."""
        self._tapped = 0

    def _key(self, event: pygame.Event) -> None:
        down = event.type == pygame.KEYDOWN
        if down and event.key in _OPERATOR_KEYS:
            self._notify(Notice(now(), _OPERATOR_KEYS[event.key]))
        elif down and event.scancode in _DIGITS:
            self._notify(Notice(now(), "marker_key", _DIGITS[event.scancode]))
        elif button := _KEYS.get(event.key) or _PLACES.get(event.scancode):
            self._keys[event.scancode] = button if down else 0
            if self._hold(KEYBOARD, sum(set(self._keys.values()))):
                self._pressed_on(None)

    def _joypad(self, event: pygame.Event, joypad: Joypad) -> None:
        if event.type == pygame.JOYDEVICEREMOVED:
            self._held.pop(joypad.id, None)
            self.missing |= joypad is self._in_use
        elif event.type == pygame.JOYDEVICEADDED:
            if self.missing or not self._in_use:
                self._in_use, self.missing = joypad, False
        elif self._hold(joypad.id, joypad.buttons):
            self._pressed_on(joypad)

    def _hold(self, source: int | str, buttons: int) -> int:
        pressed = buttons & ~self._held.get(source, 0)
        self._held[source] = buttons
        self._tapped |= pressed
        return pressed

    def _pressed_on(self, joypad: Joypad | None) -> None:
        self._in_use, self.missing, self._untouched = joypad, False, 0
