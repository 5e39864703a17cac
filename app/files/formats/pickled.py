"""Pickles are never loaded."""

from collections.abc import Iterator

from app.errors import InputError
from app.files.frame import Unparsed
from app.files.source import SourceFile

REASON = (
    "it is a pickle, and loading one runs whatever code it names. If you trust it, load it "
    "yourself, and save the structures as extended XYZ with ase.io.write"
)


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Refuse the file, and say how to convert it."""
    raise InputError(REASON)
