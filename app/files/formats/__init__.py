"""One reader a file format. Each format has its row in `format_table.py`.

A reader has `read(source)`, which takes a `SourceFile` and yields an `Unparsed` for each frame. It
only finds where the frames begin and end, and leaves their parsing to a function, mostly `_frame`.
That gives the lengths in Å. It leaves the labels as the file has them, and names their `units`.

A format that can be copied without some of its frames also has `records(source)`, which yields
one record a frame, and `write(path, records)`.

The messages of a reader are clauses in lower case, since `reading.py` puts the file's name and the
frame's number before them.
"""
