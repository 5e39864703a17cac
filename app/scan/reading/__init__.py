"""One pass over the files, which keeps what the rest of a scan needs of each frame."""
