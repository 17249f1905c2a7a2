"""The Session tab, and what the participant sees."""
