"""The Go-Blend tab."""
