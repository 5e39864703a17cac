"""The audit from Python, and the assertion for a user's own test suite."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from app.audit.card import Card
from app.config.arguments import checked
from app.config.composer import run_config
from app.errors import InputError, refuse_unused, require_choice
from app.families.files import file_pairs
from app.report.blocks import Kind
from app.report.result import ResultDict
from app.subjects.resolve import Calculator, LabelledFile, is_labelled_file, is_potential, network

POTENTIAL_KEYS = ("reference", "elements", "layers", "cutoff", "structures")
FILE_KEYS = ("energy_key", "forces_key")


def audit(
    model: Any,
    *,
    pairs: Sequence[str | Path] = (),
    train: bool = False,
    bound: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> ResultDict:
    """Measure the symmetries, reach and blind spots of a network or an interatomic potential.

    A network takes `pairs`, `train`, `bound` and the arguments of its constructor. A potential
    takes the keyword arguments that are listed below. An argument of the other kind is refused.

    Args:
        model: A network: a class, `"my_net.py:MyNet"`, the name of a config, or an `nn.Module` or
            a `.ckpt` file with its own weights. Or a potential: an ASE calculator, the name of its
            config, or a file of labelled probes.
        pairs: Files with further pairs, for a network.
        train: Whether to train the network on each pair too.
        bound: Keys that override those of the network's own bound, such as `{"hops": 4}`.
        **arguments: For a network, those of its constructor, such as `num_layers`. A checkpoint
            of your own class takes that class as `target`. For a potential, those below.

    Keyword Args:
        reference (Any): Another calculator, or a labelled file. It gives the real difference of
            energy beside each blind spot, and the stiffness to compare with.
        elements (Sequence[str | int]): From which the probes are built. The default is H, C, N
            and O, or the elements of a fit.
        structures (Any): Your own molecules and crystals, which go through the checks too.
        layers (int): The potential's own depth, for the oracle's verdict beside each pair. It
            needs `cutoff`.
        cutoff (float): The potential's own cutoff, in Å. It needs `layers`.
        energy_key (str): Under which a labelled file has its energies.
        forces_key (str): Under which a labelled file has its forces.

    Returns:
        The content of `audit.json`, as a dict that also prints as the report.

    Raises:
        InputError: If an argument is wrong, or the model cannot be built or run.

    Examples:
        >>> from ase.calculators.emt import EMT
        >>> audit(EMT(), elements=["Cu"])["reach"]["cutoff"]
        5.9
    """
    if is_potential(model):
        if pairs or train or bound:
            raise InputError(
                "pairs, train and bound are for networks. A potential takes layers and cutoff."
            )
        return ResultDict(_card_of_a_potential(model, arguments))

    from app.audit.network.run import audit_network  # a potential needs no torch

    training = None
    if checked("train", train, bool):
        training = run_config().training
    subject = network(model, bound, arguments)
    return ResultDict(audit_network(subject, file_pairs(pairs), training))


def assert_sound(model: Any, **options: Any) -> None:
    """Fail, naming each fault, unless the audit finds no violation and no warning.

    This is for your own test suite. A blind spot is no fault, and passes.

    Args:
        model: A network or a potential, as for `audit`.
        **options: The other arguments of `audit`. For a network these are `pairs`, `train`,
            `bound` and those of its constructor. For a potential they are `reference`,
            `elements`, `structures`, `layers`, `cutoff`, `energy_key` and `forces_key`.

    Raises:
        AssertionError: With a line for each violation and warning.
        InputError: If an argument is wrong, or the model cannot be built or run.

    Examples:
        >>> assert_sound("emt", elements=["Al"])
    """
    __tracebackhide__ = True  # pytest then points at the user's line
    card = audit(model, **options)
    faults = card.texts(Kind.VIOLATION) + card.texts(Kind.WARNING)
    if faults:
        raise AssertionError("\n".join([f"{card['model']} is not sound:", *faults]))


def as_reference(reference: Any, **arguments: Any) -> Calculator | LabelledFile | None:
    """Make a subject of the potential that another is compared with.

    Args:
        reference: A calculator, a labelled file, or None.
        **arguments: Those of the calculator's constructor.
    """
    if reference is not None and not is_labelled_file(reference):
        return Calculator(reference, arguments, "reference")
    unused = [f"reference.{key}" for key in arguments]
    refuse_unused(unused, "it needs a calculator as the reference")
    if reference is None:
        return None
    return LabelledFile(str(reference))


def _card_of_a_potential(model: Any, arguments: dict[str, Any]) -> Card:
    from app.audit.potential.run import audit_potential

    is_file = is_labelled_file(model)
    known_keys = list(POTENTIAL_KEYS)
    if is_file:
        known_keys += FILE_KEYS
    for key in arguments:
        require_choice("argument for a potential", key, known_keys)

    subject: Calculator | LabelledFile
    if is_file:
        energy_key = arguments.pop("energy_key", None)
        forces_key = arguments.pop("forces_key", None)
        subject = LabelledFile(str(model), energy_key, forces_key)
    else:
        subject = Calculator(model)
    reference = as_reference(arguments.pop("reference", None))
    return audit_potential(subject, reference, **arguments)
