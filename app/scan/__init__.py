"""What each test confuses in a data set."""
