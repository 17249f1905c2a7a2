"""Aligning a wristband to the game by the jolt that each button press gives the wrist."""
