"""What is done with finished recordings: import, signals, export and reports."""
