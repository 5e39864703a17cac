"""The frames that would harm a fit. Users delete what is named, so a doubtful one is not."""
