"""VASP's vasprun.xml, through ASE, with whether each step's SCF converged."""

from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree

from app.files.formats.outcar_header import USUAL_EDIFF, USUAL_NELM
from app.files.formats.scf import with_outcome
from app.files.formats.through_ase import frames_as
from app.files.frame import Unparsed, parsed
from app.files.source import MAX_UNPACKED_FILE, SourceFile


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each ionic step."""
    outcomes = iter(list(_outcomes(SourceFile(source.path))))
    for frame in frames_as("vasp-xml", source):
        has_converged = next(outcomes, None)
        if has_converged is not None:
            frame = with_outcome(frame, has_converged)
        yield parsed(frame)


def _outcomes(source: SourceFile) -> Iterator[bool]:
    """Whether each SCF converged: it took fewer than NELM iterations, or settled within EDIFF."""
    most_iterations: float = USUAL_NELM
    tolerance = USUAL_EDIFF
    # A run that was killed leaves its last step open. ASE reports any other damage.
    with suppress(ElementTree.ParseError), source.binary(MAX_UNPACKED_FILE) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag in ("incar", "parameters"):
                most_iterations = _number(element, ".//i[@name='NELM']") or most_iterations
                tolerance = _number(element, ".//i[@name='EDIFF']") or tolerance
            elif element.tag == "calculation":
                iterations = element.findall("scstep")
                yield len(iterations) < most_iterations or _has_settled(iterations, tolerance)
                element.clear()


def _has_settled(iterations: list[ElementTree.Element], tolerance: float) -> bool:
    energies = [_number(step, "energy/i[@name='e_fr_energy']") for step in iterations[-2:]]
    if len(energies) < 2 or energies[0] is None or energies[1] is None:
        return False
    return abs(energies[1] - energies[0]) <= tolerance


def _number(element: ElementTree.Element, path: str) -> float | None:
    try:
        return float(element.findtext(path, ""))
    except ValueError:  # it is missing, or so wide that VASP printed stars
        return None
