"""The kinds of wristband that a study can name."""

WRISTBANDS = {
    "lsl": "E4 bridge or EmotiBit over LSL",
    "e4-ble": "Empatica E4 over Bluetooth",
    "e4-server": "Empatica E4 streaming server",
    "ble-hr": "Heart-rate sensor over Bluetooth",
}
"""What people call each driver, by its name in study.toml and on the command line."""
