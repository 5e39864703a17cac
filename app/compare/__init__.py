"""Every test's verdict on two structures, with the evidence."""
