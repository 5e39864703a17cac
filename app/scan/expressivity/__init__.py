"""What each test confuses in a data set, and what a network needs to tell it apart."""
