"""One test a file. `hierarchy.py` lists them."""
