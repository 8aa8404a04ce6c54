"""Input as users hold it, turned into what the core takes."""
