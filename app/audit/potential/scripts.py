"""A few lines of plain ASE that show a finding, to paste into a bug report."""

import textwrap

from ase import Atoms

from app.audit.potential.bench import ProbeFinding
from app.stored import FORMAT_VERSION
from app.subjects.potential import Potential

NUMERICAL = "from ase.calculators.fd import calculate_numerical_{0}\n"
PRINTED = {
    "energy": "print(len(atoms), 'atoms:', atoms.get_potential_energy(), 'eV')",
    "forces": "print(atoms.get_forces(), calculate_numerical_forces(atoms), sep='\\n')",
    "stress": "slope = calculate_numerical_stress(atoms, 1e-3, force_consistent=False)\n"
    "    print(atoms.get_stress(), slope, sep='\\n')",
}


def script(finding: ProbeFinding, potential: Potential) -> str:
    names = finding.smallest_case() * (3 if finding.key == "random" else 1)
    if finding.key == "memory":  # the same structure after the other, and then on its own
        names.append(names[1])
    comment = textwrap.fill(finding.text, 98, initial_indent="# ", subsequent_indent="# ")
    structures = "".join(f"    {_literal(potential.probes[name])},  # {name}\n" for name in names)
    resets = {"random": "    calculator.reset()\n"}
    resets["memory"] = "    if atoms is structures[-1]:\n        calculator.reset()\n"
    fresh = resets.get(finding.key, "")
    return (
        f"{comment}\n# format_version: {FORMAT_VERSION}\nfrom ase import Atoms\n"
        f"{'' if finding.shows == 'energy' else NUMERICAL.format(finding.shows)}"
        f"{potential.recipe}\nstructures = [\n{structures}]\nfor atoms in structures:\n"
        f"{fresh}    atoms.calc = calculator\n    {PRINTED[finding.shows]}\n"
    )


def _literal(atoms: Atoms) -> str:
    place = f"{atoms.positions.tolist()}, cell={atoms.cell.array.tolist()}"
    return f"Atoms({str(atoms.symbols)!r}, {place}, pbc={atoms.pbc.tolist()})"
