"""The page of a result, and its view in a notebook."""

import html
import shutil
import subprocess
import sys

import numpy as np
import pytest
from ase.build import bulk, molecule
from ase.io import write

from app import compare, scan
from app.report.blocks import Details, Listing, Report, Text
from app.report.html import ROOM_FOR_LISTS, as_page
from app.report.origin import FolderRemover, running
from app.report.text import as_text
from tests.places import BUTENES, PAIRS

NAME = "<img src=x onerror=alert(1)> & {{ 7 * 7 }}.xyz"


def waters(scales):
    frames = [molecule("H2O", info={"name": f"scaled by {scale}"}) for scale in scales]
    for atoms, scale in zip(frames, scales, strict=True):
        atoms.positions *= scale
    return frames


def test_a_file_s_name_stays_text(gwl, tmp_path):
    shutil.copy(BUTENES[0], NAME)
    assert gwl("compare", NAME, BUTENES[1], "--cutoff", 1.7, "--html", "pair.html").code == 0
    page = (tmp_path / "pair.html").read_text("utf-8")
    assert html.escape(NAME) in page and "<img" not in page


def test_a_page_names_its_files_and_its_command_without_their_folders(gwl, tmp_path):
    folder = tmp_path / "my secret project"
    for run, scales in (("a", [1.0, 1.1]), ("b", [1.2, 1.0])):
        (folder / run).mkdir(parents=True)
        write(folder / run / "md.xyz", waters(scales))
    files = [folder / run / "md.xyz" for run in "ab"]
    outputs = ["--html", folder / "scan.html", "--write", folder / "clean.xyz"]
    assert gwl("scan", *files, "--cutoff", 2, *outputs).code == 0
    page = (folder / "scan.html").read_text("utf-8")
    assert "gwl scan a/md.xyz b/md.xyz --cutoff 2 --html scan.html --write clean.xyz" in page
    assert "frame 3 (scaled by 1.0, frame 1 of b/md.xyz)" in page
    assert "my secret" not in page and tmp_path.name not in page


def test_only_paths_lose_their_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train").mkdir()
    line = f"The train/test split of train/set.xyz and path={tmp_path}/train, in eV/Å."
    assert FolderRemover([line])(line) == "The train/test split of set.xyz and path=train, in eV/Å."


def test_a_page_keeps_a_command_s_secrets():
    with running(["gwl", "logger.api_key=hunter2", "uri=https://me:hunter2@host", "energy_key=E"]):
        page = as_page(Report("", [], []))
    assert "hunter2" not in page and "energy_key=E" in page


def test_a_page_shows_three_cases_and_lists_them_all():
    result = scan(waters([1 + number // 2 * 0.01 for number in range(600)]), cutoff=2, within=0)
    [finding] = [finding for finding in result.findings if finding.key == "duplicates"]
    assert len(finding.structures) == 3
    assert sorted(row[0] for row in finding.listing.make()) == list(range(600))


def test_the_leaks_that_are_shown_are_different_structures():
    training = waters([1.0, 1.0, 1.0, 1.3, 1.6])
    tested = waters([1.0, 1.0, 1.3, 1.0, 1.0, 1.0, 1.6, 1.0, 1.0])
    [finding] = [f for f in scan(training, against=tested, cutoff=2).findings if f.key == "repeats"]
    sizes = [shown.make()[0].graph.pos.std(axis=0).max() for shown in finding.structures]
    assert len(set(np.round(sizes, 2))) == 3


def test_one_crystal_in_two_cells_is_shown_once():
    cells = [bulk("Cu"), bulk("Cu", cubic=True)]
    [finding] = [f for f in scan(cells, against=cells, cutoff=3).findings if f.key == "repeats"]
    assert len(finding.listing.make()) == 2 and len(finding.structures) == 1


def test_a_list_that_outgrows_a_page_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr("app.report.html.ROOM_FOR_LISTS", ROOM_FOR_LISTS // 20)
    rows = np.random.default_rng(0).random((20_000, 2)).tolist()
    page = as_page(Report("", [], [Listing("Rows", "rows.csv", ["a", "b"], rows.copy)] * 3))
    assert len(page) < len(as_page(Report("", [], []))) + ROOM_FOR_LISTS // 20 + 5_000
    assert page.count("--json") == 3


def test_the_terminal_explains_the_terms_that_it_prints_and_no_others():
    report = Report("", ["Raise the body order."], [Details("More", [Text(["Under IGWL."])])])
    assert "  body order: " in as_text(report) and "IGWL" not in as_text(report)
    assert as_text(report, details=True).count("IGWL") == 2


@pytest.mark.parametrize("name", ["spins", "single_nodes", "no_edges", "collinear_reversed"])
def test_a_notebook_shows_the_same_page(name, tmp_path):
    result = compare(PAIRS / f"{name}.json", html=tmp_path / "a.html")
    assert html.escape((tmp_path / "a.html").read_text("utf-8")) in result._repr_html_()


def test_an_audit_prints_its_measurements_only_on_request(gwl, tmp_path):
    run = gwl("audit", "calculator=emt", "elements=Cu", "output=card", "--all")
    assert (tmp_path / "card" / "audit.txt").read_text("utf-8") in run.out
    brief = gwl("audit", "cards=card").out
    assert "Translation" in run.out and "Translation" not in brief
    assert "no effect" in gwl("audit", "cards=card", "--all", "--json").refusal()


def test_a_page_never_replaces_another_file(gwl):
    assert "must end in .html" in gwl("compare", *BUTENES, "--html", BUTENES[0]).refusal()
    assert "Cannot write" in gwl("audit", "calculator=emt", "html=nowhere/a.html").refusal()


def test_a_job_s_folder_does_not_hide_its_function_and_needs_no_torch(tmp_path):
    program = (
        "import sys, app.scan.run, app.compare.run; from app import compare, scan\n"
        "compare(*sys.argv[1:], html='a.html'); scan(sys.argv[1:], cutoff=2, html='b.html')\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, *BUTENES], cwd=tmp_path, check=True)
