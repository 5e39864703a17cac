"""Pickles are never loaded."""

from collections.abc import Iterator

from app.errors import InputError
from app.files.frame import Unparsed
from app.files.source import Source

REASON = (
    "it is a pickle, and loading one runs whatever code it names. If you trust it, load it "
    "yourself, and save the structures as extended XYZ with ase.io.write"
)


def read(source: Source) -> Iterator[Unparsed]:
    raise InputError(REASON)
