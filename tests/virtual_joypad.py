"""Joypads made by SDL itself, inside this process or inside one of the product's children."""

import ctypes
import json
import os
import threading
import time
from functools import cache
from pathlib import Path

import psutil

from acquisition.processes import pipe


@cache
def _sdl():
    import pygame

    library = pygame.base.__file__  # looking a name up in it reaches the SDL that it is linked to
    if os.name == "nt":
        library = next(m.path for m in psutil.Process().memory_maps() if "SDL2.dll" in m.path)
    sdl = ctypes.CDLL(library)
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    return sdl


class VirtualJoypad:
    """Six axes, twelve buttons and a hat. SDL sees a change when events are next pumped."""

    def __init__(self):
        self._sdl = _sdl()
        index = self._sdl.SDL_JoystickAttachVirtual(0, 6, 12, 1)
        assert index >= 0
        self._handle = ctypes.c_void_p(self._sdl.SDL_JoystickOpen(index))
        self._id = self._sdl.SDL_JoystickInstanceID(self._handle)
        self._sdl.SDL_JoystickUpdate()

    def set(self, kind, index, value):
        """`kind` is Axis (±32767), Button (0 or 1) or Hat (a bit per direction)."""
        getattr(self._sdl, f"SDL_JoystickSetVirtual{kind}")(self._handle, index, value)
        self._sdl.SDL_JoystickUpdate()

    def unplug(self):
        for index in range(self._sdl.SDL_NumJoysticks()):
            if self._sdl.SDL_JoystickGetDeviceInstanceID(index) == self._id:
                self._sdl.SDL_JoystickDetachVirtual(index)


class RemoteJoypad:
    """Works a virtual joypad in the children that `user` (a module) spawns from now on."""

    def __init__(self, monkeypatch, tmp_path, user):
        self._script = tmp_path / "joypad-script"
        self._script.touch()
        monkeypatch.setenv("JOYPAD_SCRIPT", str(self._script))

        def spawn(module, environment):
            monkeypatch.setenv("JOYPAD_MAIN", module)
            return pipe.spawn(__name__, environment)

        monkeypatch.setattr(user, "spawn", spawn)

    def do(self, *step):
        """A step is "plug", "unplug", or the arguments of `VirtualJoypad.set`."""
        with self._script.open("a") as script:
            script.write(json.dumps(step) + "\n")

    def tap(self, kind, index, value):
        self.do(kind, index, value)
        self.do(kind, index, 0)


def main(child_link):
    """The child's real `main`, beside a thread that follows a `RemoteJoypad`'s steps."""
    from importlib import import_module

    import pygame

    def follow():
        while not pygame.joystick.get_init():
            time.sleep(0.01)
        with Path(os.environ["JOYPAD_SCRIPT"]).open() as script:
            while True:
                time.sleep(0.03)
                match json.loads(script.readline() or "[]"):
                    case ["plug"]:
                        joypad = VirtualJoypad()
                    case ["unplug"]:
                        joypad.unplug()
                    case [kind, index, value]:
                        joypad.set(kind, index, value)

    threading.Thread(target=follow, daemon=True).start()
    import_module(os.environ["JOYPAD_MAIN"]).main(child_link)
