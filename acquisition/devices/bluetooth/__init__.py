"""Devices reached directly over Bluetooth Low Energy, through bleak."""
