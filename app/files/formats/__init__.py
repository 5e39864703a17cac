"""One reader a file format. Each turns text into frames."""
