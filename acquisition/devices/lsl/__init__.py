"""Lab Streaming Layer: finding streams, telling wristbands apart, reading and publishing."""
