"""Terminal text, exports and figures, made from plain results. No torch."""
