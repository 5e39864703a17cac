"""A network rebuilt with one setting raised, so that advice can be tried before it is given."""

from collections.abc import Iterator
from dataclasses import dataclass

from app.errors import InputError
from app.oracle.demands import Cause
from app.subjects.invariance import require_signal
from app.subjects.network import NetworkSubject

# The constructor's arguments that lift each limit, as the field's packages name them.
KEYS = {
    Cause.DEPTH: ("num_layers",),
    Cause.ORDER: ("max_ell", "l_max", "lmax", "max_l", "L"),
    Cause.BODY_ORDER: ("correlation",),
}


@dataclass(frozen=True)
class Upgrade:
    cause: Cause  # the limit that it lifts
    setting: str  # as on the command line: model.max_ell=3
    subject: NetworkSubject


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
    """None if the network has no key for this limit, or does not run with the higher value."""
    if not subject.can_be_rebuilt:
        return None
    arguments = subject.arguments | subject.model.arguments
    key = next((key for key in KEYS[cause] if type(arguments.get(key)) is int), None)
    if key is None:
        return None
    value = arguments[key] + by
    try:
        rebuilt = subject.rebuilt(**{key: value})
        require_signal(rebuilt)
    except InputError:
        return None
    plus = "" if key in subject.model.arguments else "+"  # Hydra's mark for a key that is new
    return Upgrade(cause, f"{plus}model.{key}={value}", rebuilt)
