"""What the tabs that train have in common: their frame, form, list of runs and playback."""
