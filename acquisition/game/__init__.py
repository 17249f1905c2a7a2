"""The emulator, and the process in which a participant plays it."""
