"""`gwl scan` as a user runs it."""

import gzip
import re

import ase.io
import numpy as np
import pytest
from ase.build import molecule

from app.files.reading import read_frames
from app.scan.reading import dataset
from benchmarks.inputs import trajectory, write_frames
from tests.files.test_formats import XYZ
from tests.places import CASES


def water(bond, comment="", force=0.0):
    rows = f"O 0 0 0 0 0 {force}\nH {bond:.8f} 0 0 0 0 0\nH -0.25000000 0.93 0 0 0 0\n"
    return f"3\nProperties=species:S:1:pos:R:3:forces:R:3 {comment}\n{rows}"


@pytest.fixture
def scanned(gwl):
    return lambda *arguments: gwl("scan", *arguments, "--json").json()


def test_a_folder_and_a_glob_are_data_sets(scanned, write):
    for name in ("set/f10.xyz", "set/f9.xyz", "set/more/f.xyz", "set/README.md", "set/.f.xyz"):
        write(name, XYZ)
    result = scanned("set", "--cutoff", 2)
    paths = [source["path"] for source in result["sources"]]
    assert paths == ["set/f9.xyz", "set/f10.xyz", "set/more/f.xyz"]
    assert "set/README.md" in result["notes"][0]
    assert scanned("set/f*.xyz", "--cutoff", 2)["duplicates"] == [[0, 1]]


def test_unreadable_files_are_skipped_whole_and_listed(gwl, scanned, write):
    files = (
        write("a.xyz", XYZ),
        write("b.xyz", XYZ + XYZ[:-9]),
        write("c.cif", "x"),
        write("d.xyz", XYZ),
    )
    assert "b.xyz, frame 1" in gwl("scan", *files, "--cutoff", 2).refusal()
    options = "--cutoff", 2, "--skip-unreadable"
    result = scanned(*files, *options)
    assert (result["frames"], result["duplicates"]) == (2, [[0, 1]])
    assert [entry["path"] for entry in result["skipped"]] == [str(files[1]), str(files[2])]
    assert "2 unreadable" in gwl("scan", *files, *options).out


def test_a_frame_without_a_readable_label_is_named(gwl, write):
    path = write("a.xyz", water(1, "energy=1 gap=2") + water(1.1, "energy=*****"))
    assert re.search(r"a\.xyz, frame 1: .*'energy' is not", gwl("scan", path, "--cutoff", 2).out)
    assert "energy, gap, forces" in gwl("scan", path, "--cutoff", 2, "--label", "e0").refusal()


def test_the_only_energy_is_the_default_label(scanned, write):
    path = write("a.xyz", water(1, "REF_energy=1") + water(1, "REF_energy=3"))
    result = scanned(path, "--cutoff", 2)
    assert (result["label"], result["duplicates_rmse_floor"]) == ("REF_energy", 1)


def test_the_report_opens_with_the_leak_and_names_the_odd_label(gwl, scanned, write):
    train = write("a.xyz", "".join(water(bond, f"energy={bond}") for bond in (0.9, 1.0, 1.1)))
    test = write("b.xyz", water(1.005, "energy=1.005") + water(1.1001, "energy=7") + water(1.3))
    arguments = [train, "--against", test, "--cutoff", 2]
    result = scanned(*arguments)
    counts = {count["within"]: count["frames"] for count in result["near_counts"]}
    assert counts == {0.001: 1, 0.01: 2, 0.02: 2}
    suspect = result["suspect_labels"][0]
    assert (suspect["frame"], suspect["other_frame"], suspect["other_is_test"]) == (2, 1, True)

    printed = gwl("scan", *arguments).out
    first_step, headline = printed.splitlines()[:2]
    assert "leak" in first_step
    assert re.findall(r"\d[\d.]*", headline) == ["2", "3", "0.02"]
    assert "1 within 0.001 Å" in printed
    assert "frame 2 and test frame 1" in printed


def test_thinning_drops_what_repeats_or_leaks_and_copies_the_rest(gwl, scanned, write, tmp_path):
    bonds = [1.0, 1.02, 1.04, 1.06, 1.3, 1.32]  # a chain of steps, each within 0.02 Å of the last
    frames = [water(bond, f"energy={bond} tag=x", force=0.123456789012) for bond in bonds]
    train = write("a.xyz", "".join(frames))
    test = write("b.xyz", water(1.31))
    options = "--against", test, "--cutoff", 2
    written = scanned(train, *options, "--write", "clean.xyz.gz", "--thin")["written"]
    assert (written["near_duplicates"], written["leaking"]) == ([1, 3], [4, 5])
    text = gzip.decompress((tmp_path / "clean.xyz.gz").read_bytes()).decode()
    assert text == frames[0] + frames[2]
    again = scanned("clean.xyz.gz", *options)
    assert again["near_duplicates"] == again["near_repeats"] == []

    (tmp_path / "link.xyz").symlink_to(test)
    for target, cause in [
        (train, "is an input"),
        ("link.xyz", "is an input"),
        ("a.pdb", ".extxyz"),
    ]:
        assert cause in gwl("scan", train, *options, "--write", target).refusal()
    assert "--thin would have no effect" in gwl("scan", train, *options, "--thin").refusal()
    assert train.read_text() == "".join(frames)


@pytest.mark.parametrize("name", ["ammonia.traj", "ammonia.db", "ammonia_md17.npz"])
def test_write_keeps_the_labels_of_other_formats(scanned, name):
    scanned(CASES / name, "--cutoff", 3, "--write", "clean.extxyz")
    kept = ase.io.read("clean.extxyz", ":")
    for atoms, frame in zip(kept, read_frames(CASES / name), strict=True):
        assert atoms.get_potential_energy() == frame.properties["energy"]
        assert np.allclose(atoms.get_forces(), frame.arrays["forces"])


def test_every_cutoff_is_reported_and_one_is_advised(gwl, scanned, tmp_path):
    frames = []
    for energy, gap in enumerate([3.0, 3.5]):
        second = molecule("CO2")
        second.translate([0, 0, 2.36 + gap])
        frames.append(molecule("CO2") + second)
        frames[-1].info["energy"] = float(energy)
    ase.io.write(tmp_path / "a.xyz", frames)
    result = scanned("a.xyz", "--cutoff", "1.5,3.2,4,9", "--plot", "a.png")
    rows = result["by_cutoff"]
    assert result["cutoffs"] == [row["cutoff"] for row in rows] == [1.5, 3.2, 4, 9]
    assert [row["share_in_pieces"] for row in rows] == [1, 0.5, 0, 0]
    assert [row["rmse_floors"]["gwl"] for row in rows] == [0.5, 0, 0, 0]
    assert [row["hops"]["max"] for row in rows] == [2, 3, 3, 1]
    assert (result["advice"]["cutoff"], result["advice"]["layers"]) == (4, 3)
    assert (tmp_path / "a.png").stat().st_size > 10_000
    assert "larger cutoff" in gwl("scan", "a.xyz", "--cutoff", 1.5).out


def test_the_result_does_not_depend_on_the_number_of_jobs(scanned, tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "WORTH_WORKERS", 0)
    monkeypatch.setattr(dataset, "BATCH_FRAMES", 40)
    path = write_frames(tmp_path / "a.xyz", trajectory(200, spread=0.1, repeats=0.1))
    serial = scanned(path, "--cutoff", 4, "--jobs", 1)
    parallel = scanned(path, "--cutoff", 4, "--jobs", 2)
    assert serial == parallel
    assert len(serial["near_duplicates"]) > 5


def test_compare_says_how_many_cells_one_holds(gwl):
    cells = CASES / "al_primitive.extxyz", CASES / "al_conventional.extxyz"
    result = gwl("compare", *cells, "--json").json()
    assert (result["same_structure"], result["verdicts"]["gwl"]) == (True, 0)
    assert "B holds four" in gwl("compare", *cells).out
