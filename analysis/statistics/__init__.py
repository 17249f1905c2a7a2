"""Tests and intervals on plain numbers. SciPy and statsmodels load when one is computed."""
