"""The window and the command line: two thin fronts on the same functions."""
