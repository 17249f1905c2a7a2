"""The joypads that are plugged in, followed through SDL's events."""

import os

import pygame
from pygame._sdl2 import controller

from acquisition.game.joypad_reader import JoypadState
from acquisition.game.mapping import buttons_of, default_mapping, recall_mapping
from acquisition.processes.pipe import ProcessPipe

_PUSHED, _RELEASED = 0.5, 0.35  # apart, so that an axis near the threshold does not chatter


class Joypad:
    """One open joypad; `active` holds its pressed inputs, named as in `mapping`."""

    def __init__(self, index: int) -> None:
        self._device = device = pygame.joystick.Joystick(index)
        self.id = device.get_instance_id()
        self.name = (device.get_name() or "").strip() or "Joypad"
        self.model = f"{device.get_guid()} {self.name}"
        known = controller.is_controller(index)
        self._controller = controller.Controller(index) if known else None
        self._layout = self._controller.get_mapping() if self._controller else {}
        self.active: set[str] = set()
        for axis in range(device.get_numaxes()):
            self._move(axis, device.get_axis(axis))
        self.load_mapping()

    def load_mapping(self) -> None:
        """Take up the mapping remembered for this model, or the default."""
        self.mapping = recall_mapping(self.model) or default_mapping(self._layout)

    @property
    def buttons(self) -> int:
        """The NES buttons held."""
        return buttons_of(self.active, self.mapping)

    def apply(self, event: pygame.Event) -> None:
        """Follow one of this joypad's events."""
        if event.type == pygame.JOYAXISMOTION:
            self._move(event.axis, event.value)
        elif event.type == pygame.JOYHATMOTION:
            x, y = event.value
            for bit, on in ((1, y > 0), (2, x > 0), (4, y < 0), (8, x < 0)):
                self._set(f"h{event.hat}.{bit}", on)
        else:
            self._set(f"b{event.button}", event.type == pygame.JOYBUTTONDOWN)

    def close(self) -> None:
        """Let go of the device."""
        if self._controller:
            self._controller.quit()
        self._device.quit()

    def _move(self, axis: int, value: float) -> None:
        for name, push in ((f"+a{axis}", value), (f"-a{axis}", -value)):
            self._set(name, push > (_RELEASED if name in self.active else _PUSHED))

    def _set(self, name: str, on: bool) -> None:
        (self.active.add if on else self.active.discard)(name)


class Joypads(dict[int, Joypad]):
    """Every joypad by its instance ID. SDL announces those already plugged in as new."""

    def __init__(self) -> None:
        super().__init__()
        pygame.display.init()
        pygame.joystick.init()
        controller.init()

    def follow(self, event: pygame.Event) -> Joypad | None:
        """Follow any event; return the joypad that it added, removed or changed, if any."""
        joypad = None
        match event.type:
            case pygame.JOYDEVICEADDED:
                try:
                    joypad = Joypad(event.device_index)
                except pygame.error:  # unplugged again already
                    return None
                self[joypad.id] = joypad
            case pygame.JOYDEVICEREMOVED:
                if joypad := self.pop(event.instance_id, None):
                    joypad.close()
            case (
                pygame.JOYAXISMOTION
                | pygame.JOYHATMOTION
                | pygame.JOYBUTTONDOWN
                | pygame.JOYBUTTONUP
            ):
                if joypad := self.get(event.instance_id):
                    joypad.apply(event)
        return joypad


def main(pipe: ProcessPipe) -> None:
    """The child of a `JoypadReader`: report every change until any message comes."""
    os.environ["SDL_MAC_BACKGROUND_APP"] = "1"
    pipe.listen(lambda _: pipe.ended.set())
    joypads = Joypads()
    current: Joypad | None = None
    sent: JoypadState | None = None

    def report() -> None:
        nonlocal sent
        state = JoypadState()
        if current:
            active = frozenset(current.active)
            state = JoypadState(current.model, current.name, active, current.mapping)
        if state != sent:
            pipe.post(sent := state)

    while not pipe.ended.wait(0.01):
        for event in pygame.event.get():
            if joypad := joypads.follow(event):
                if joypad.id not in joypads:
                    current = next(iter(joypads.values()), None) if joypad is current else current
                elif event.type in (pygame.JOYDEVICEADDED, pygame.JOYBUTTONDOWN):
                    current = joypad
                report()
        report()
