"""The Signals tab."""
