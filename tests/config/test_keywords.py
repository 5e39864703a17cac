"""Arguments that `**kwargs` would swallow."""

import pytest
from ase.calculators.calculator import Calculator
from ase.calculators.emt import EMT
from ase.calculators.lj import LennardJones

from app import InputError
from app.config.keywords import require_declared


class Network:
    def __init__(self, width=8, **kwargs):
        self.heads = kwargs.get("heads", 1)


class WideNetwork(Network):
    def __init__(self, depth=2, **kwargs):
        super().__init__(**kwargs)


class DeclaresNothing(Calculator):
    pass


class WritesAnInputFile(LennardJones):
    def write_input(self, atoms):
        pass


def build(factory, key):
    require_declared([key], factory, factory(**{key: 2}), "group")


@pytest.mark.parametrize(
    ("factory", "key"),
    [
        (LennardJones, "sigma"),
        (lambda **kwargs: LennardJones(**kwargs), "epsilon"),
        (WideNetwork, "width"),
        (WideNetwork, "heads"),
        (DeclaresNothing, "stiffness"),
        (WritesAnInputFile, "encut"),
    ],
)
def test_a_setting_that_may_be_read_is_not_refused(factory, key):
    assert build(factory, key) is None


@pytest.mark.parametrize(
    ("factory", "key", "hint"),
    [
        (LennardJones, "epsilom", "mean group.epsilon"),
        (WritesAnInputFile, "epsilom", "mean group.epsilon"),
        (WideNetwork, "widht", "mean group.width"),
        (EMT, "banana", "declares no such setting"),
    ],
)
def test_a_mistyped_setting_is_refused(factory, key, hint):
    with pytest.raises(InputError, match=hint):
        build(factory, key)
