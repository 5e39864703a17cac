"""The built-in networks' configs, each composed once: Hydra takes longer than most tests here."""

from functools import cache

from app.config.composer import run_config


@cache
def _default(name):
    return run_config(f"model={name}").model


def model_config(name, **settings):
    """The config `model=name`, with these arguments of the network changed."""
    return _default(name).changed(**settings)
