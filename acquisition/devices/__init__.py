"""Wristbands and cameras behind one contract, each with a simulator."""
