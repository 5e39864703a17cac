"""gwl-lab: what a geometric GNN can and cannot tell apart.

These names are the whole Python API. They load on first use, so `compare` and `scan` never
import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from app.errors import InputError
    from app.experiments.audit.api import assert_sound, audit
    from app.experiments.scan import scan
    from app.experiments.search.api import search
    from app.oracle.compare.comparison import compare
    from app.training.classifier import PairClassifier

__all__ = ["InputError", "PairClassifier", "assert_sound", "audit", "compare", "scan", "search"]

_HOMES = {
    "InputError": "app.errors",
    "PairClassifier": "app.training.classifier",
    "assert_sound": "app.experiments.audit.api",
    "audit": "app.experiments.audit.api",
    "compare": "app.oracle.compare.comparison",
    "scan": "app.experiments.scan",
    "search": "app.experiments.search.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
