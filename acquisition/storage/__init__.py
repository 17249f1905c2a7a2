"""What is on disk: the journal, the session file, videos and the study folder."""
