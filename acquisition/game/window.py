"""The participant's full-screen window."""

import numpy as np
import pygame
from numpy.typing import NDArray

from acquisition.game.emulator import HEIGHT, WIDTH
from acquisition.game.messages import GameState
from protocol.study import ParticipantText


class GameWindow:
    """Fills one display."""

    def __init__(self, display: int, text: ParticipantText) -> None:
        self.alarm = False
        self._text = text
        self._surface = pygame.display.set_mode((0, 0), pygame.FULLSCREEN, display=display)
        self._area = pygame.Rect(0, 0, WIDTH, HEIGHT).fit(self._surface.get_rect())

    def draw_game(self, screen: NDArray[np.uint8]) -> None:
        """Make a frame ready to be shown."""
        picture = pygame.image.frombuffer(screen.data, (WIDTH, HEIGHT), "RGB").convert()
        pygame.transform.scale(picture, self._area.size, self._surface.subsurface(self._area))

    def show(self) -> None:
        """Show what was drawn."""
        pygame.display.flip()

    def show_still(
        self, state: GameState, screen: NDArray[np.uint8] | None, held: int, seen: int
    ) -> None:
        """Show the last frame while the game is not running."""
        if screen is not None:
            self.draw_game(screen)
        self.show()

    def close(self) -> None:
        """Take the window away."""
        pygame.display.quit()
        pygame.display.init()
