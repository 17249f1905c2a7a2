"""Looking after a study's data in the window: withdrawal, repair, restoring, merging, history."""
