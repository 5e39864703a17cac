"""The audit from Python, and the assertion for a user's own test suite.

Its work is imported when it is needed, since a potential's audit needs no torch.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from app.config.calculator import GROUP, calculator_config
from app.config.catalogue import catalogue
from app.config.composer import run_config
from app.config.targets import as_boolean
from app.errors import InputError, require_choice
from app.geometry.graph import Pair
from app.oracle.files import file_pair
from app.storage import Json, plain_data
from app.subjects.calculators import is_calculator

OF_A_POTENTIAL = ("reference", "elements", "layers", "cutoff")


def audit(
    model: Any,
    *,
    pairs: Sequence[str | Path] = (),
    train: bool = False,
    bound: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> Json:
    """A report card, as in `audit.json`.

    `model` is a class, `"my_net.py:MyNet"` or the name of a config, and `arguments` such as
    `num_layers` go to its constructor. It may also be an `nn.Module` or a `.ckpt` file, with its
    own weights. `pairs` are further pair files. `train` also trains on each pair, and the keys of
    `bound` override those that the model declares.

    >>> card = audit("schnet", num_layers=1, width=4)
    >>> card["body_order"], card["violations"]
    (2, [])

    An ASE calculator, its config's name or a file of labelled probes gets the card of a potential,
    and takes `reference`, `elements`, `layers` and `cutoff`.

    >>> from ase.calculators.emt import EMT
    >>> audit(EMT(), elements=["Cu"])["reach"]["cutoff"]
    5.9
    """
    if not _is_potential(model):
        return _of_a_network(model, pairs, as_boolean("train", train), bound, arguments)
    if pairs or train or bound:
        raise InputError(
            "pairs, train and bound are for networks. A potential takes layers and cutoff."
        )
    return _of_a_potential(model, arguments)


def assert_sound(model: Any, **options: Any) -> None:
    """Fail, naming each fault, unless the audit finds none. It takes the options of `audit`.

    >>> assert_sound("egnn", num_layers=1, width=4)
    """
    __tracebackhide__ = True  # pytest then points at the user's line
    card = audit(model, **options)
    if faults := card["violations"] + card["warnings"]:
        raise AssertionError("\n".join([f"{card['model']} is not sound:", *faults]))


def user_pairs(paths: Sequence[str | Path] | str | Path) -> dict[str, Pair]:
    listed = [paths] if isinstance(paths, str | Path) else paths
    return {str(path): file_pair([str(path)]) for path in listed}


def _is_potential(model: Any) -> bool:
    if not isinstance(model, str | Path):
        return is_calculator(model)
    is_named = model in catalogue(GROUP) and model not in catalogue("model")
    return is_named or Path(model).name.lower().removesuffix(".gz").endswith("xyz")


def _of_a_network(model: Any, pairs: Any, train: bool, bound: Any, arguments: Json) -> Json:
    from app.experiments.audit.card import report_card
    from app.experiments.audit.subjects import network_subject

    subject = network_subject(model, bound, arguments)
    training = run_config().training if train else None
    return plain_data(report_card(subject, user_pairs(pairs), training))


def _of_a_potential(model: Any, options: Json) -> Json:
    from app.experiments.potential.run import Results, audit_potential, is_results_file

    def subject(thing: Any, *columns: str | None) -> Any:
        if is_results_file(thing):
            return Results(str(thing), *columns)
        if isinstance(thing, str):
            return calculator_config(thing, {})
        if thing is not None and not is_calculator(thing):
            raise InputError(f"The reference is a {type(thing).__name__}, not an ASE calculator.")
        return thing() if isinstance(thing, type) else thing

    of_a_file = ("energy_key", "forces_key") if is_results_file(model) else ()
    for key in options:
        require_choice("argument for a potential", key, (*OF_A_POTENTIAL, *of_a_file))
    audited, reference = (
        subject(model, *map(options.get, of_a_file)),
        subject(options.get("reference")),
    )
    asked = {key: options.get(key) for key in OF_A_POTENTIAL[1:]}
    card, _ = audit_potential(audited, reference, **asked)  # type: ignore[arg-type]
    return plain_data(card)
