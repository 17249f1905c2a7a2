"""Endless, with its picture."""
