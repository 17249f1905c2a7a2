"""What a plot shows, apart from any screen, and the one code that draws it for files and pages."""
