"""Files as other programs wrote them."""

import pytest

from app import InputError, compare, scan
from app.files.reading import read_frames


@pytest.mark.parametrize(
    ("names", "group", "isomorphic"),
    [
        (("butane.xyz", "butane_prime.xyz"), "SO3", True),
        (("ci2_1.pdb", "ci2_1_moved.pdb"), "SO3", True),
        (("ci2_1.pdb", "ci2_2.pdb"), "O3", False),
        (("CHFClBr_R.xyz", "CHFClBr_S.xyz"), "O3", False),
    ],
)
def test_isomorphism(structures, names, group, isomorphic):
    result = compare(*(structures / name for name in names), group=group)
    assert result.verdicts["isomorphic"] is isomorphic


def test_difluoroethenes(structures):
    assert compare(*sorted(structures.glob("difluoroethene_*")), cutoff=2).verdicts["gwl"] == 1


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("ci2_1.pdb", {6: 331, 1: 551, 7: 87, 8: 94, 16: 1}),
        ("ligand_native.pdb", {6: 14, 17: 1, 7: 2, 8: 1}),
    ],
)
def test_elements(structures, name, counts):
    [frame] = read_frames(structures / name)
    assert sorted(frame.graph.z) == sorted(z for z, n in counts.items() for _ in range(n))


def test_pdbqt_is_refused(structures):
    with pytest.raises(InputError, match="PDBQT"):
        list(read_frames(structures / "ligand_redocked.pdb"))


@pytest.mark.parametrize(
    ("name", "frames"),
    [("enantiomers_two_frames.xyz", 2), ("1cbr_poses.sdf", 10), ("3bpa_300K.xyz", 500)],
)
def test_frames(structures, name, frames):
    assert len(list(read_frames(structures / name))) == frames


@pytest.mark.parametrize(
    ("cutoff", "first", "spread", "floor"), [(3, 24, 0.0341, 0.00644), (4, 37, 0.00262, 0.000454)]
)
def test_a_hydrogen_that_leaves_the_cutoff(structures, cutoff, first, spread, floor):
    found = scan(structures / "ethanol_H_removal.xyz", cutoff=cutoff).tests["gwl"]
    assert found["classes"] == [list(range(first, 60))]
    assert found["label_spreads"] == pytest.approx([spread], rel=2e-3)
    assert found["rmse_floor"] == pytest.approx(floor, rel=2e-3)
