"""gwl-lab: what a geometric GNN can and cannot tell apart.

These names are the whole Python API. They load on first use, so `compare` and `scan` never
import torch.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from app.advise.run import advise
    from app.audit.run import assert_sound, audit
    from app.compare.run import compare
    from app.errors import InputError
    from app.scan.run import scan
    from app.search.run import search
    from app.subjects.fitted import calculator
    from app.training.tasks.pair.classifier import PairClassifier

__all__ = [
    "InputError",
    "PairClassifier",
    "advise",
    "assert_sound",
    "audit",
    "calculator",
    "compare",
    "scan",
    "search",
]

_HOMES = {
    "InputError": "app.errors",
    "PairClassifier": "app.training.tasks.pair.classifier",
    "assert_sound": "app.audit.run",
    "calculator": "app.subjects.fitted",
    **{job: f"app.{job}.run" for job in ("advise", "audit", "compare", "scan", "search")},
}


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __setattr__(self, name: str, value: Any) -> None:
        """Importing the folder `app.scan` would otherwise hide the function of that name."""
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
