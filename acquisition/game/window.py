"""The participant's full-screen window."""

import os

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame._sdl2.video import Renderer, Texture

from acquisition.clock import now
from acquisition.game import artwork
from acquisition.game.buttons import mask
from acquisition.game.messages import GameState
from acquisition.storage.session import ScreenLayout
from protocol.games.base import Game
from protocol.games.engine import HEIGHT, WIDTH
from protocol.study import ParticipantText, ScreenSettings

_LEAST_FILL = 0.85  # a whole-number scale must keep this share of the largest size that fits
_REFRESH_SECONDS = 0.2


def game_area(size: tuple[int, int]) -> pygame.Rect:
    """Where the game goes on a display of this many pixels: centred and in proportion."""
    scale = min(size[0] / WIDTH, size[1] / HEIGHT)
    if int(scale) >= _LEAST_FILL * scale:
        scale = int(scale)
    area = pygame.Rect(0, 0, round(WIDTH * scale), round(HEIGHT * scale))
    return area.move_to(center=(size[0] // 2, size[1] // 2))


class GameWindow:
    """Fills one display. Showing a frame never waits for the display's own refresh."""

    def __init__(
        self, display: int, text: ParticipantText, screen: ScreenSettings, game: Game
    ) -> None:
        self.alarm = False
        self._used, self._screen = mask(game.controls), screen
        os.environ.update(
            SDL_RENDER_SCALE_QUALITY="nearest",
            SDL_RENDER_VSYNC="0",
            SDL_RENDER_BATCHING="0",  # draw when asked, so that showing has nothing left to do
            SDL_VIDEO_MINIMIZE_ON_FOCUS_LOSS="0",
        )
        if pygame.display.get_driver() == "x11":  # its OpenGL may be emulated, at thrice the cost
            os.environ.setdefault("SDL_RENDER_DRIVER", "software")
            os.environ["SDL_FRAMEBUFFER_ACCELERATION"] = "0"
        sizes = pygame.display.get_desktop_sizes()
        display = display if display < len(sizes) else 0
        self._window = pygame.Window(
            game.title,
            sizes[display],
            (pygame.WINDOWPOS_CENTERED | display,) * 2,
            fullscreen_desktop=True,
            allow_high_dpi=True,
        )
        self.take_keyboard()
        pygame.mouse.set_visible(False)
        pygame.key.stop_text_input()  # or an input method would swallow the letter keys
        self._renderer = Renderer(self._window)
        self._renderer.draw_color = screen.background
        self._game = Texture(self._renderer, (WIDTH, HEIGHT), streaming=True)
        self._game.blend_mode = pygame.BLENDMODE_NONE
        self._sign = Texture.from_surface(self._renderer, artwork.alarm_sign(sizes[display][1]))
        self._captions: dict[GameState, str] = {
            "practice": text.controls_test,
            "loading": text.please_wait,
            "countdown": text.get_ready,
            "paused": text.paused,
            "finished": text.finished,
        }
        self._still: tuple[object, Texture] | None = None
        self._refresh_due = 0.0

    @property
    def layout(self) -> ScreenLayout:
        """Its size, and where the game is drawn."""
        width, height = self._renderer.get_viewport().size
        area = game_area((width, height))
        return ScreenLayout(
            width=width,
            height=height,
            game_left=area.left,
            game_top=area.top,
            game_width=area.width,
            game_height=area.height,
        )

    @property
    def has_keyboard(self) -> bool:
        """Whether no other window gets the keys. SDL's drivers without a display have no focus."""
        return self._window.focused or pygame.display.get_driver() in ("dummy", "offscreen")

    def take_keyboard(self) -> None:
        """Ask the window system for the focus."""
        self._window.focus()

    def draw_game(self, screen: NDArray[np.uint8]) -> None:
        """Make a frame ready to be shown."""
        self._renderer.clear()
        self._game.update(pygame.image.frombuffer(screen.data, (WIDTH, HEIGHT), "RGB"))
        self._game.draw(dstrect=game_area(self._renderer.get_viewport().size))
        self._refresh_due = 0

    def show(self) -> None:
        """Show what was drawn, with the alarm's sign in the top right corner if it is on."""
        if self.alarm:
            corner = self._renderer.get_viewport().inflate(-self._sign.width, -self._sign.height)
            self._sign.draw(dstrect=self._sign.get_rect(topright=corner.topright))
        self._renderer.present()

    def show_still(
        self, state: GameState, screen: NDArray[np.uint8] | None, held: int, seen: int, count: int
    ) -> None:
        """Show what belongs to a state in which the game is not running."""
        size, caption = self._renderer.get_viewport().size, self._captions[state]
        content = (state, size, held, seen, count)
        if not self._still or self._still[0] != content:
            if state == "practice":
                picture = artwork.controls_test(size, self._screen, caption, held, seen, self._used)
            elif state == "paused":
                picture = artwork.veil(size, self._screen, caption)
            else:
                picture = artwork.message(size, self._screen, caption, count)
            self._still = content, Texture.from_surface(self._renderer, picture)
        elif now() < self._refresh_due:
            return
        self._renderer.clear()
        if state == "paused" and screen is not None:
            self.draw_game(screen)
        self._still[1].draw()
        self.show()
        self._refresh_due = now() + _REFRESH_SECONDS

    def close(self) -> None:
        """Take the window away."""
        del self._still, self._sign, self._game, self._renderer  # they must go before the window
        self._window.destroy()
