"""What limits a fit of a data set, by a ladder of linear fits. `advise` and a fit both use this."""
