"""What every test is made of: hashed colours, close values, and graphs side by side.

A colour is an integer that stands for all that a test knows of a node, or of a whole graph. Only
whether two colours are equal has a meaning. The items of one colour are a class.
"""
