"""The Lightning application: data, classifier, callbacks and one run."""
