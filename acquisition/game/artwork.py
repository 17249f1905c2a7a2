"""The pictures that the game's window shows besides the game."""

import unicodedata
from functools import cache

import pygame
import pygame.freetype
from pygame import Rect, Surface

from acquisition.game.buttons import DOWN, LEFT, RIGHT, SELECT, START, UP, A, B
from protocol.study import ScreenSettings

_BLACK, _TEXT = "#000000", "#f2f3f5"
_SHELL, _FACE, _KEY, _RED, _UNUSED = "#cfd4dc", "#20242c", "#4a5160", "#c8372d", "#2d323c"
_HELD, _TRIED, _ALARM = "#ffd34d", "#4fcb7c", "#f0b040"

_CANVAS = (1600, 1000)  # the controller and its keys are drawn at this size, then scaled
_ARROWS = {UP: (0, -1), DOWN: (0, 1), LEFT: (-1, 0), RIGHT: (1, 0)}
_PAD_BUTTONS = {
    **{
        button: (Rect(0, 0, 116, 116).move_to(center=(330 + 120 * x, 320 + 120 * y)), 16, _KEY, "")
        for button, (x, y) in _ARROWS.items()
    },
    SELECT: (Rect(600, 370, 150, 60), 30, _KEY, ""),
    START: (Rect(790, 370, 150, 60), 30, _KEY, ""),
    B: (Rect(1050, 310, 170, 170), 85, _RED, "B"),
    A: (Rect(1270, 310, 170, 170), 85, _RED, "A"),
}
_KEYS = {
    **{
        button: (Rect(0, 0, 110, 110).move_to(center=(330 + 122 * x, 880 + 122 * min(y, 0))), "")
        for button, (x, y) in _ARROWS.items()
    },
    B: (Rect(1080, 825, 110, 110), "Z"),
    A: (Rect(1300, 825, 110, 110), "X"),
}


def message(size: tuple[int, int], screen: ScreenSettings, caption: str, count: int = 0) -> Surface:
    """A caption on the study's background, above the seconds that a countdown has left."""
    (width, height), page = size, Surface(size)
    page.fill(screen.background)
    _write(page, caption, height // 14, _ink(screen), (width // 2, height // (3 if count else 2)))
    _write(page, str(count or ""), height // 6, _ink(screen), page.get_rect().center)
    return page


def veil(size: tuple[int, int], screen: ScreenSettings, caption: str) -> Surface:
    """A caption on a sheet through which a paused game still shows."""
    sheet = Surface(size, pygame.SRCALPHA)
    sheet.fill(f"{screen.background}be")
    _write(sheet, caption, size[1] // 14, _ink(screen), sheet.get_rect().center)
    return sheet


def controls_test(
    size: tuple[int, int], screen: ScreenSettings, caption: str, held: int, seen: int, used: int
) -> Surface:
    """A controller above its keyboard keys. Held buttons light up; tried ones stay outlined.

    Buttons that are not `used` by the game are dimmed, and have no key.
    """
    width, height = size
    page = Surface(size)
    page.fill(screen.background)
    _write(page, caption, height // 18, _ink(screen), (width // 2, height // 8))
    room = Rect(width * 0.05, height * 0.22, width * 0.9, height * 0.74)
    place = Rect((0, 0), _CANVAS).fit(room)
    controller = _controller(screen.background, held, seen, used)
    page.blit(pygame.transform.smoothscale(controller, place.size), place)
    return page


def alarm_sign(display_height: int) -> Surface:
    """A small amber disc with an exclamation mark."""
    sign = Surface((128, 128), pygame.SRCALPHA)
    pygame.draw.circle(sign, _ALARM, (64, 64), 62)
    pygame.draw.rect(sign, _BLACK, (56, 24, 16, 52), border_radius=8)
    pygame.draw.circle(sign, _BLACK, (64, 96), 10)
    return pygame.transform.smoothscale(sign, (display_height // 28,) * 2)


def _ink(screen: ScreenSettings) -> str:
    return _TEXT if screen.dark else _BLACK


def _controller(background: str, held: int, seen: int, used: int) -> Surface:
    canvas = Surface(_CANVAS)
    canvas.fill(background)
    pygame.draw.rect(canvas, _SHELL, (50, 10, 1500, 620), border_radius=56)
    pygame.draw.rect(canvas, _FACE, (90, 70, 1420, 520), border_radius=28)
    pygame.draw.rect(canvas, _KEY, (272, 262, 116, 116))
    for button, (shape, radius, colour, name) in _PAD_BUTTONS.items():
        if not button & used:
            pygame.draw.rect(canvas, _HELD if held & button else _UNUSED, shape, 0, radius)
            continue
        key, key_name = _KEYS[button]
        ink = _BLACK if held & button else _TEXT
        for box, rounding, fill in ((shape, radius, colour), (key, 16, _FACE)):
            pygame.draw.rect(canvas, _HELD if held & button else fill, box, 0, rounding)
            if seen & ~held & button:
                pygame.draw.rect(canvas, _TRIED, box, 8, rounding)
            elif box is key and not held & button:
                pygame.draw.rect(canvas, _KEY, box, 4, rounding)
            if button in _ARROWS:
                ahead = pygame.Vector2(_ARROWS[button]) * 24
                corners = [box.center + ahead.rotate(angle) for angle in (0, 120, 240)]
                pygame.draw.polygon(canvas, ink, corners)
        _write(canvas, name, 72, ink, shape.center)
        _write(canvas, key_name, 48, ink, key.center)
    return canvas


def _write(surface: Surface, text: str, size: int, colour: str, centre: tuple[int, int]) -> None:
    if text.strip():
        words = _font(text, size).render(text, True, colour, None, surface.width * 9 // 10)
        surface.blit(words, words.get_rect(center=centre))


@cache
def _font(text: str, size: int) -> pygame.Font:
    pygame.font.init()
    font = pygame.Font(_typeface(text) or pygame.font.get_default_font(), size)
    font.align = pygame.FONT_CENTER
    if backward := [letter for letter in text if unicodedata.bidirectional(letter) in ("R", "AL")]:
        font.set_direction(pygame.DIRECTION_RTL)
        font.set_script("Arab" if unicodedata.bidirectional(backward[0]) == "AL" else "Hebr")
    return font


def _typeface(text: str) -> str | None:
    """An installed font with every letter of `text`, or None if pygame's own will do or must."""
    pygame.freetype.init()
    letters = "".join(text.split())
    if all(pygame.freetype.Font(None, 12).get_metrics(letters)):
        return None
    for name in sorted(pygame.font.get_fonts(), key=lambda name: ("sans" not in name, name)):
        path = pygame.font.match_font(name)
        try:
            if path and all(pygame.freetype.Font(path, 12).get_metrics(letters)):
                return path
        except (OSError, pygame.error):  # a format that pygame cannot read
            continue
    return None
