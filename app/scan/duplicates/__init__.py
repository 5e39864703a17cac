"""The frames that repeat each other, exactly or nearly, and those that leak into a test set."""
