"""What every test is made of: hashed colours, close values, and graphs side by side."""
