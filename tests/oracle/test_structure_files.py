"""Structures that have passed through a file format, with its order of atoms and its rounding."""

import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.build import molecule

from app import compare, scan
from benchmarks.inputs import shuffled_and_moved

HALOMETHANE = Atoms(
    "CHFClBr", [(0, 0, 0), (0.6, 0.6, 0.6), (-0.8, -0.8, 0.8), (-1, 1, -1), (1.1, -1.1, -1.1)]
)


def as_xyz(atoms, decimals):
    """One frame with an empty comment line, and without a final newline."""
    lines = [str(len(atoms)), ""]
    for symbol, position in zip(atoms.symbols, atoms.positions, strict=True):
        coordinates = " ".join(f"{x:.{decimals}f}" for x in position)
        lines.append(f"{symbol} {coordinates}")
    return "\n".join(lines)


def random_coil(rng):
    """300 atoms in a chain with bonds of 1.5 Å, about as extended as a small protein."""
    bonds = rng.normal(size=(300, 3))
    bonds *= 1.5 / np.linalg.norm(bonds, axis=1, keepdims=True)
    return Atoms("CCN" * 100, np.cumsum(bonds, axis=0))


def difluoroethene(side):
    """A molfile of the cis isomer for `side` 1, and of the trans isomer for −1."""
    atoms = [("C", -0.66, 0), ("C", 0.66, 0), ("F", -1.38, 1.12), ("H", -1.24, -0.91)]
    atoms += [("F", 1.38, 1.12 * side), ("H", 1.24, -0.91 * side)]
    lines = ["difluoroethene", "  gwl-lab           3D", ""]
    lines.append("  6  5  0  0  0  0  0  0  0  0999 V2000")
    for symbol, x, y in atoms:
        lines.append(f"{x:10.4f}{0.6 * y:10.4f}{0.8 * y:10.4f} {symbol:<3} 0  0")
    for start, end, order in [(1, 2, 2), (1, 3, 1), (1, 4, 1), (2, 5, 1), (2, 6, 1)]:
        lines.append(f"{start:3}{end:3}{order:3}  0")
    return "\n".join([*lines, "M  END", ""])


def test_a_reordered_copy_with_five_decimals_is_isomorphic(write):
    butane = molecule("trans-butane")
    copy = shuffled_and_moved(butane, np.random.default_rng(0))
    paths = [write("a.xyz", as_xyz(butane, 5)), write("b.xyz", as_xyz(copy, 5))]
    assert compare(*paths, group="SO3").verdicts["isomorphic"] is True


def test_the_three_decimals_of_pdb_keep_a_copy_and_tell_another_conformation(tmp_path):
    rng = np.random.default_rng(0)
    coil = random_coil(rng)
    ase.io.write(tmp_path / "coil.pdb", coil)
    ase.io.write(tmp_path / "copy.pdb", shuffled_and_moved(coil, rng))
    ase.io.write(tmp_path / "refolded.pdb", random_coil(rng))

    with_copy = compare(tmp_path / "coil.pdb", tmp_path / "copy.pdb", cutoff=2, group="SO3")
    assert with_copy.verdicts["isomorphic"] is True
    assert with_copy.alignment["error"] > 1e-4  # the rounding is more than the usual tolerance
    with_refolded = compare(tmp_path / "coil.pdb", tmp_path / "refolded.pdb", cutoff=2)
    assert (with_refolded.verdicts["isomorphic"], with_refolded.verdicts["gwl"]) == (False, 1)


def test_enantiomers_with_other_bond_lengths_are_only_a_near_match(write):
    image = Atoms(HALOMETHANE.numbers, -HALOMETHANE.positions)
    image.set_distance(0, 4, image.get_distance(0, 4) + 0.1, fix=0)
    path = write("both.xyz", as_xyz(HALOMETHANE, 6) + "\n" + as_xyz(image, 6))
    result = compare(path, group="O3")
    assert result.verdicts["isomorphic"] is False
    assert result.near_match["mirrored"] is True


@pytest.mark.parametrize(("cutoff", "iteration"), [(2.0, 2), (2.2, 1)])
def test_cis_and_trans_differ_at_once_if_a_carbon_sees_the_far_hydrogen(write, cutoff, iteration):
    paths = [write("cis.mol", difluoroethene(1)), write("trans.mol", difluoroethene(-1))]
    assert compare(*paths, cutoff=cutoff).verdicts["gwl"] == iteration


@pytest.mark.parametrize("cutoff", [3, 4])
def test_the_frames_of_a_hydrogen_beyond_the_cutoff_are_one_class(tmp_path, cutoff):
    ethanol = molecule("CH3CH2OH")
    oxygen = 2
    hydrogen = 3
    distances = np.linspace(1, 6, 24)
    energies = -4 * np.exp(1 - distances)
    frames = []
    gaps = []
    for distance, energy in zip(distances, energies, strict=True):
        frame = ethanol.copy()
        frame.set_distance(oxygen, hydrogen, distance, fix=0)
        frame.info["energy"] = energy
        frames.append(frame)
        gaps.append(np.delete(frame.get_all_distances()[hydrogen], hydrogen).min())
    ase.io.write(tmp_path / "removal.xyz", frames)

    beyond = np.flatnonzero(np.array(gaps) > cutoff)
    misses = energies[beyond] - energies[beyond].mean()  # of the best single prediction
    result = scan(tmp_path / "removal.xyz", cutoff=cutoff).tests["gwl"]
    assert result["classes"] == [beyond.tolist()]
    assert result["label_spreads"] == pytest.approx([np.ptp(energies[beyond])])
    assert result["rmse_floor"] == pytest.approx(np.sqrt((misses**2).sum() / len(frames)))
