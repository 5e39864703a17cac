"""The advised setting in the words of three programs."""

import shlex
from collections.abc import Mapping, Sequence

from app.files.hints import as_data_key
from app.limits.costs import correlation, model_keys
from app.linear.ladder.rungs import Rung


def commands(rung: Rung, path: str | None, settings: Mapping[str, object]) -> dict[str, str]:
    """For gwl-lab a whole command, and for mace-torch and NequIP their keys.

    Args:
        rung: The advised setting.
        path: The data set, unless it is in memory or in several places.
        settings: The keys under `data.` that read it as the advice has; None for the default.
    """
    data = ["data=labelled", f"data.path={_for_hydra(path or 'FILE')}"]
    data.append(f"data.cutoff={rung.cutoff:g}")
    for name, value in settings.items():
        if isinstance(value, list | tuple):
            value = ",".join(value)
        if value is not None:
            is_a_list = name in ("flip", "elements")
            data.append(as_data_key(name, str(value) if is_a_list else _for_hydra(str(value))))
    hidden_order = rung.order if rung.layers > 1 else 0
    mace = [
        f"--r_max={rung.cutoff:g}",
        f"--num_interactions={rung.layers}",
        f"--max_ell={rung.order}",
        f"--max_L={hidden_order}",
        f"--correlation={correlation(rung)}",
    ]
    # NequIP has no products within a layer, so it sees angles from its second layer on.
    nequip_layers = rung.layers + 1 if rung.order else rung.layers
    return {
        "gwl": _joined(["gwl", "train", *model_keys(rung), *data]),
        "mace-torch": " ".join(mace),
        "nequip": f"r_max: {rung.cutoff:g}, num_layers: {nequip_layers}, l_max: {rung.order}",
    }


def _for_hydra(text: str) -> str:
    """Hydra gives commas, brackets and spaces a meaning, unless they are in quotes."""
    is_plain = all(letter.isalnum() or letter in "/._-*" for letter in text) and text.isascii()
    return text if is_plain else "'" + text.replace("'", "\\'") + "'"


def _joined(words: Sequence[str]) -> str:
    return " ".join(map(shlex.quote, words))
