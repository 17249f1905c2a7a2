"""Bluetooth Low Energy through bleak: the link that drivers share, and the E4's packets."""
