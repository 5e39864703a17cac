"""The audit from Python, and the assertion for a user's own test suite."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from app.config.arguments import checked
from app.config.composer import run_config
from app.errors import InputError, refuse_unused, require_choice
from app.families.files import file_pairs
from app.report.blocks import Kind
from app.report.result import ResultDict
from app.subjects.resolve import Calculator, LabelledFile, is_labelled_file, is_potential, network

OF_A_POTENTIAL = ("reference", "elements", "layers", "cutoff", "structures")
OF_A_FILE = ("energy_key", "forces_key")


def audit(
    model: Any,
    *,
    pairs: Sequence[str | Path] = (),
    train: bool = False,
    bound: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> ResultDict:
    """Measure the symmetries, reach and blind spots of a network or an interatomic potential.

    Args:
        model: A network: a class, `"my_net.py:MyNet"`, the name of a config, or an `nn.Module` or
            a `.ckpt` file with its own weights. Or a potential: an ASE calculator, the name of its
            config, or a file of labelled probes.
        pairs: Files with further pairs, for a network.
        train: Whether to train the network on each pair too.
        bound: Keys that override those of the network's own bound, such as `{"hops": 4}`.
        **arguments: For a network, those of its constructor, such as `num_layers`. For a
            potential, `reference`, `elements`, `structures`, `layers` and `cutoff`, and for a
            labelled file also `energy_key` and `forces_key`.

    Returns:
        The content of `audit.json`, as a dict that also prints as the report.

    >>> from ase.calculators.emt import EMT
    >>> audit(EMT(), elements=["Cu"])["reach"]["cutoff"]
    5.9
    """
    if not is_potential(model):
        from app.audit.network.run import audit_network  # a potential needs no torch

        training = run_config().training if checked("train", train, bool) else None
        return ResultDict(
            audit_network(network(model, bound, arguments), file_pairs(pairs), training)
        )
    from app.audit.potential.run import audit_potential

    if pairs or train or bound:
        raise InputError(
            "pairs, train and bound are for networks. A potential takes layers and cutoff."
        )
    of_a_file = OF_A_FILE if is_labelled_file(model) else ()
    for key in arguments:
        require_choice("argument for a potential", key, (*OF_A_POTENTIAL, *of_a_file))
    columns = [arguments.pop(key, None) for key in of_a_file]
    subject = LabelledFile(str(model), *columns) if of_a_file else Calculator(model)
    return ResultDict(
        audit_potential(subject, as_reference(arguments.pop("reference", None)), **arguments)
    )


def assert_sound(model: Any, **options: Any) -> None:
    """Fail, naming each fault, unless the audit finds no violation and no warning.

    Args:
        model: A network or a potential, as for `audit`.
        **options: The other arguments of `audit`.

    >>> assert_sound("emt", elements=["Al"])
    """
    __tracebackhide__ = True  # pytest then points at the user's line
    card = audit(model, **options)
    if faults := card.texts(Kind.VIOLATION) + card.texts(Kind.WARNING):
        raise AssertionError("\n".join([f"{card['model']} is not sound:", *faults]))


def as_reference(thing: Any, **arguments: Any) -> Calculator | LabelledFile | None:
    if thing is not None and not is_labelled_file(thing):
        return Calculator(thing, arguments, "reference")
    refuse_unused(
        (f"reference.{key}" for key in arguments), "it needs a calculator as the reference"
    )
    return None if thing is None else LabelledFile(str(thing))
