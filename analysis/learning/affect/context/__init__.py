"""The `context` model: what the last 20 seconds of play do to the body."""
