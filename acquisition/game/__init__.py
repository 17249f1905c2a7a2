"""The games' engines, and the process in which a participant plays one."""

PYGAME_ENVIRONMENT = {
    "SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS": "1",
    "SDL_NO_SIGNAL_HANDLERS": "1",
    "SDL_WINDOWS_DPI_AWARENESS": "permonitorv2",
    "OPENBLAS_NUM_THREADS": "1",
}
"""For a child process that loads pygame."""
