"""One reader a file format. Each has `read(source)`, which yields the frames unparsed.

A format that can be copied without some of its frames also has `records(source)`, one a frame, and
`write(path, records)`. Each format has its row in `format_table.py`.
"""
