"""The task of telling the two graphs of a pair apart."""
