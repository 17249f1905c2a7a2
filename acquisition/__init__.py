"""Everything that runs while a participant is in the room, and the files it leaves."""
