"""A network rebuilt with one setting raised, so that advice can be tried before it is given."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from app.errors import InputError
from app.oracle.demands import Cause
from app.subjects.invariance import require_signal
from app.subjects.network import NetworkSubject
from app.subjects.rotation_error import with_rotation_error

# The constructor's arguments that lift each limit, as the field's packages name them.
KEYS = {
    Cause.DEPTH: ("num_layers",),
    Cause.ORDER: ("max_ell", "l_max", "lmax", "max_l", "L"),
    Cause.BODY_ORDER: ("correlation",),
}
GAIN = 3  # a product of three weights a layer then keeps 27 times as much of a signal


@dataclass(frozen=True)
class Upgrade:
    """A network with one setting raised.

    Attributes:
        cause: The limit that the setting lifts.
        setting: As on the command line, such as `model.max_ell=3`.
        subject: The rebuilt network, with fresh weights.
        breaks_rotation: Whether it breaks rotation only now. The setting is then no remedy.
    """

    cause: Cause
    setting: str
    subject: NetworkSubject
    breaks_rotation: bool = False


def upgrades(subject: NetworkSubject) -> Iterator[Upgrade]:
    """One layer, one tensor order and one body order more, where the network can be built so.

    >>> from app.config.composer import run_config
    >>> tfn = NetworkSubject(run_config("model=tfn", "model.width=2").model, initialisations=1)
    >>> [upgrade.setting for upgrade in upgrades(tfn)]
    ['model.num_layers=4', 'model.max_ell=3']
    """
    for cause in KEYS:
        upgrade = raised(subject, cause)
        if upgrade is not None:
            yield upgrade


def raised(subject: NetworkSubject, cause: Cause, by: int = 1) -> Upgrade | None:
    """Rebuild a network with one limit lifted.

    Args:
        subject: The network.
        cause: The limit: depth, tensor order or body order.
        by: How much is added to the constructor's argument for it.

    Returns:
        None if the network has no such argument, or does not run with the higher value.
    """
    if not subject.can_be_rebuilt:
        return None
    key, value = _key_and_value(subject, cause)
    if key is None:
        return None
    value += by
    try:
        rebuilt = subject.rebuilt(**{key: value})
        require_signal(rebuilt)
        rebuilt = with_rotation_error(rebuilt)
    except InputError:
        return None
    setting = f"model.{key}={value}"
    if key not in subject.model.arguments:
        setting = f"+{setting}"  # Hydra's mark for a key that is new
    breaks_rotation = rebuilt.averaged and not subject.averaged
    return Upgrade(cause, setting, rebuilt, breaks_rotation)


def amplified(subject: NetworkSubject) -> Upgrade:
    """The network with larger first weights, which carry a faint difference further."""
    larger = replace(subject.rebuilt(), gain=GAIN)
    return Upgrade(Cause.FADING, f"first weights {GAIN} times as large", larger)


def stated_order(subject: NetworkSubject) -> int | None:
    """The tensor order in its bound, or else among its constructor's arguments."""
    if subject.bound.message_order is not None:
        return subject.bound.message_order
    key, value = _key_and_value(subject, Cause.ORDER)
    if key is None:
        return None
    return value


def _key_and_value(subject: NetworkSubject, cause: Cause) -> tuple[str | None, int]:
    arguments = subject.arguments | subject.model.arguments
    for key in KEYS[cause]:
        if type(arguments.get(key)) is int:
            return key, arguments[key]
    return None, 0
