"""The Affect tab."""
