"""Choosing and checking this computer's devices."""
