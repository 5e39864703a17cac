"""A few lines of plain ASE that show a finding, to paste into a bug report."""

import textwrap

from ase import Atoms

from app.audit.potential.findings import ProbeFinding
from app.stored import FORMAT_VERSION
from app.subjects.potential import Potential

PRINTS = {  # the end of the script's loop, by what the finding shows
    "energy": ["print(len(atoms), 'atoms:', atoms.get_potential_energy(), 'eV')"],
    "forces": ["print(atoms.get_forces(), calculate_numerical_forces(atoms), sep='\\n')"],
    "stress": [
        "slope = calculate_numerical_stress(atoms, 1e-3, force_consistent=False)",
        "print(atoms.get_stress(), slope, sep='\\n')",
    ],
}


def script(finding: ProbeFinding, potential: Potential) -> str:
    """Python that builds the calculator, and prints its answers on the finding's smallest case."""
    names = finding.smallest_case()
    loop = []
    if finding.key == "random":  # the same structure three times
        names = 3 * names
        loop = ["calculator.reset()"]
    elif finding.key == "memory":  # a structure after another, and then on its own
        names.append(names[1])
        loop = ["if atoms is structures[-1]:", "    calculator.reset()"]
    loop += ["atoms.calc = calculator", *PRINTS[finding.shows]]

    lines = textwrap.wrap(finding.text, 98, initial_indent="# ", subsequent_indent="# ")
    lines.append(f"# format_version: {FORMAT_VERSION}")
    lines.append("from ase import Atoms")
    if finding.shows != "energy":
        lines.append(f"from ase.calculators.fd import calculate_numerical_{finding.shows}")
    lines.append(potential.recipe)
    lines.append("structures = [")
    for name in names:
        lines.append(f"    {_as_code(potential.probes[name])},  # {name}")
    lines.append("]")
    lines.append("for atoms in structures:")
    for statement in loop:
        lines.append(f"    {statement}")
    return "\n".join(lines) + "\n"


def _as_code(atoms: Atoms) -> str:
    symbols = str(atoms.symbols)
    positions = atoms.positions.tolist()
    cell = atoms.cell.array.tolist()
    return f"Atoms({symbols!r}, {positions}, cell={cell}, pbc={atoms.pbc.tolist()})"
