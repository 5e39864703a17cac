"""What every section of the audit gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Measured(Generic[Result]):
    result: Result  # the section's entry in the card
    violations: Sequence[str] = ()  # of what the subject declares
    excesses: Sequence[str] = ()  # the pairs on which it beats its bound
    warnings: Sequence[str] = ()  # other faults
    symptoms: Sequence[str] = ()  # warnings that any violation would explain
    notes: Sequence[str] = ()  # on how it was measured; no fault of the subject
