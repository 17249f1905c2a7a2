"""The games' engines, and the process in which a participant plays one."""

PYGAME_ENVIRONMENT = {
    "SDL_GAMECONTROLLER_USE_BUTTON_LABELS": "0",  # a Nintendo pad's buttons by their places
    "SDL_HINT_FORCE_RAISEWINDOW": "1",  # or Windows leaves the keyboard with the operator's window
    "SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS": "1",
    "SDL_NO_SIGNAL_HANDLERS": "1",
    "SDL_VIDEO_MAC_FULLSCREEN_SPACES": "0",  # a Space stays black when its window is taken away
    "SDL_WINDOWS_DPI_AWARENESS": "permonitorv2",
    "OPENBLAS_NUM_THREADS": "1",
}
"""For a child process that loads pygame."""
