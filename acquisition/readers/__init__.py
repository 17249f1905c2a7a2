"""Reading the files that other programs wrote, for imports and for the simulated wristband."""
