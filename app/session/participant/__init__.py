"""What the participant sees. Every word of it comes from the study file."""
