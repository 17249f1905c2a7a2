"""What the operator watches during a session."""
