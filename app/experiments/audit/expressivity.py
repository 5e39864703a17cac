"""What a model can tell apart: on each pair, and in depth, body order, chirality and fold."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from torch import nn

from app.experiments.audit.probes import mirror_images, stretched
from app.families.counterexamples import counterexample
from app.families.kchains import kchains
from app.families.orientations import rotsym
from app.geometry.graph import Pair
from app.models.building import declared_bound, has_equivariant_readout
from app.models.separation import awake_networks, separation
from app.oracle.bound import ruling

CHAINS = (2, 3, 4, 5, 6, 7, 8)
MAX_LAYERS = 8
MAX_FOLD = 12


def check_pairs(
    model: Mapping[str, Any], networks: Sequence[nn.Module], pairs: Mapping[str, Pair]
) -> dict[str, dict[str, Any]]:
    readouts = {False: networks, True: awake_networks(model, equivariant=True)}
    report = {}
    for name, pair in pairs.items():
        chosen = readouts[pair.oriented]
        oracle = ruling(pair, declared_bound(chosen[0], model, pair.oriented))
        report[name] = {**asdict(separation(chosen, pair)), "oracle": asdict(oracle)}
    return report


def min_layers(model: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """For each k, the fewest layers that separate k-chains; None if `MAX_LAYERS` do not."""
    report: dict[int, dict[str, Any]] = {
        k: {"layers": None, "gwl": k // 2 + 1, "reliable": True} for k in CHAINS
    }
    for layers in range(1, MAX_LAYERS + 1):
        unsettled = [k for k, row in report.items() if row["layers"] is None and row["reliable"]]
        networks = awake_networks({**model, "num_layers": layers}) if unsettled else []
        for k in unsettled:
            separated = separation(networks, kchains(k)).separated
            report[k] |= {
                "layers": layers if separated else None,
                "reliable": separated is not None,
            }
    return {str(k): row for k, row in report.items()}


def body_order(model: Mapping[str, Any]) -> int | None:
    """Of one layer: 2 sees distances, 3 angles, 4 triples, and 5 stands for any more."""
    networks = awake_networks({**model, "num_layers": 1})
    ladder = [stretched(), *map(counterexample, ("two_body", "three_body", "four_body"))]
    for order, pair in enumerate(ladder, start=1):
        if not (separated := separation(networks, pair).separated):
            return None if separated is None else order
    return len(ladder) + 1


def sees_chirality(networks: Sequence[nn.Module]) -> bool | None:
    return separation(networks, mirror_images()).separated


def highest_fold(model: Mapping[str, Any]) -> int | None:
    """None without an equivariant readout, and 0 if it sees no star turn."""
    if not has_equivariant_readout(model):
        return None
    networks = awake_networks(model, equivariant=True)
    return next((n for n in range(MAX_FOLD, 1, -1) if separation(networks, rotsym(n)).separated), 0)
