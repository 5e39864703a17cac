"""The one place of the version number, which a checkout has without being installed."""

__version__ = "0.3.0"
