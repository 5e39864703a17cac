"""Every verdict on two structures, with the evidence."""
