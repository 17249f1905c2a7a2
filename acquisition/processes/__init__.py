"""Child processes: the one way to start them, to talk to them and to have them do work."""
