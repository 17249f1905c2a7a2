"""Signals derived from the wristband's streams."""
