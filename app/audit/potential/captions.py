"""A probe in words, for the picture of a finding."""

import re

from ase import Atoms

from app.families.suite.catalogue import BY_NAME
from app.report.wording import forms_in

# For each pattern of a probe's name, the words. The first that fits the whole name counts.
WORDS = {
    r"twist_\d+_0": "flat",
    r"twist_\d+_([\d.]+)": "twisted by {0}°",
    r"rotor_\d+_on_\d+_0": "eclipsed",
    r"rotor_\d+_on_\d+_1": "halfway",
    r"rotor_\d+_on_\d+_2": "staggered",
    r"dimer_.+": "{last_distance} Å apart",
    r"trimer_[\d.]+": "the third atom {last_distance} Å from the bonded pair",
    r"strain_.+_(-?[\d.]+)": "at a strain of {0}",
    r".+_([xyz]{2})_([+-][\d.]+)": "strained by {1} along {0}",
    r"noise_\d+_0|crystal|triclinic|one_atom_cell": "as it was built",
    r"rotation_\d+": "rotated",
    r"reflection_\d+": "its mirror image",
    r"translation_\d+": "shifted",
    r"permutation_\d+": "with its atoms renumbered",
    r"wrapping|.+_outside": "with atoms moved by whole cell vectors",
    r".*other_cell": "with other cell vectors",
    r".+_supercell": "as a supercell",
    r"copies_(\d+)": "two copies, {0} Å apart",
    r"crossing_.+_-[\d.]+": "just before its two bonds are equal",
    r"crossing_.+": "just after its two bonds were equal",
    r"displaced_.+_([\d.]+)_(ahead|behind)": "with its first atom {0} Å {1}",
    r"shaken_.+": "with its atoms shaken",
    r"start_.+": "at the start of the run",
    r"step_.+_ahead": "a small step ahead",
    r"step_.+_behind": "a small step back",
    r".+_shaken_\d+|dense_[\d.]+": "with its atoms shaken",
    r"pbc_[TF]{3}": "not periodic in every direction",
    r"pbc_[TF]{3}_vacuum": "periodic, with vacuum in those directions",
    r"own_\d+": "your own structure",
    r".+_stacking_faults_\w+_(\d+)_[\d.]+_a": "with its faults {0} layers apart",
    r".+_stacking_faults_.+_b": "with its faults one layer further apart",
    r".+_a": "the first structure",
    r".+_b": "the second structure",
}


def in_words(name: str, atoms: Atoms) -> str:
    """The probe's formula, and what sets it apart. A name without a pattern is spelled out.

    >>> in_words("rotor_2_on_5_0", Atoms("C5H4"))
    'C5H4, eclipsed'
    >>> in_words("chemistry_diformylpolyyne_2_1_b", Atoms("C6H2O2"))
    'C6H2O2, trans'
    >>> in_words("two_atoms_apart", Atoms("C2"))
    'C2, two atoms apart'
    """
    formula = atoms.get_chemical_formula()
    forms = _forms_of_its_pair(name)
    if forms is not None:
        first_form, second_form = forms
        if name.endswith("_a"):
            return f"{formula}, {first_form}"
        return f"{formula}, {second_form}"
    for pattern, words in WORDS.items():
        match = re.fullmatch(pattern, name)
        if match:
            return (
                f"{formula}, {words.format(*match.groups(), last_distance=_last_distance(atoms))}"
            )
    return f"{formula}, {name.replace('_', ' ')}"


def _last_distance(atoms: Atoms) -> str:
    """Between the last two atoms, in Å. It is measured, as a probe's name has only a round one."""
    if len(atoms) < 2:
        return ""
    return f"{round(atoms.get_distance(-2, -1), 5):.7g}"


def _forms_of_its_pair(name: str) -> tuple[str, str] | None:
    """What the two conformers are called, if the probe is one of a pair of the suite."""
    match = re.fullmatch(r"(.+)_[\d.]+_[ab]", name)
    if match is None or match[1] not in BY_NAME:
        return None
    _, construction = BY_NAME[match[1]]
    return forms_in(construction.about)


def is_a_twist(name: str) -> bool:
    """Whether the probe is one of several that differ by a rotation about one axis."""
    return name.startswith(("twist_", "rotor_"))
