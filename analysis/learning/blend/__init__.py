"""Go-Blend: a search for trajectories that blend good play with human arousal."""
