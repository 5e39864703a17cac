"""One reader a file format. Each has `read(source)`, which yields the frames unparsed."""
