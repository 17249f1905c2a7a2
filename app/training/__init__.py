"""What the tabs that train have in common: a form, a run control, a list of runs and plots."""
