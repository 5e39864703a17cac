"""The judge of labels. Users delete what it names, so a doubtful frame is never named."""
