"""The page of a result, and its view in a notebook."""

import html
import shutil
import subprocess
import sys

import numpy as np
import pytest
from ase.build import bulk, molecule
from playwright.sync_api import sync_playwright
from scipy.spatial import cKDTree

from app import compare, scan
from app.report.scenes import scenes
from tests.places import BUTENES, PAIRS

NAME = "<img src=x onerror=alert(1)> & {{ 7 * 7 }}.xyz"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_browser_shows_the_answer_and_turns_both_structures(gwl, tmp_path):
    shutil.copy(BUTENES[0], NAME)
    assert gwl("compare", NAME, BUTENES[1], "--cutoff", 1.7, "--html", "pair.html").code == 0
    requests, errors = [], []
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "pair.html").as_uri())
        assert NAME in page.inner_text("h1")
        assert page.inner_text("header p").startswith("They are different structures.")
        first, second = page.locator(".scene").all()
        first.locator("canvas").wait_for()
        before = second.screenshot()
        first.drag_to(first, target_position={"x": 20, "y": 20}, steps=3)
        page.wait_for_function("document.querySelectorAll('.scene')[1].layout.scene.camera.eye.x")
        assert second.screenshot() != before
    assert (requests, errors) == ([(tmp_path / "pair.html").as_uri()], [])


def test_the_atoms_that_first_differ_are_ringed():
    result = compare(*BUTENES, cutoff=1.7)
    [shown] = result.findings[0].structures
    assert [list(structure.marked) for structure in shown.make()] == [[1, 2], [1, 2]]


def test_a_leaked_crystal_looks_like_its_twin_in_another_cell():
    twin = bulk("NaCl", "rocksalt", a=5.6, cubic=True)
    twin.rotate(40, (1, 2, 3), rotate_cell=True)
    found = scan([bulk("NaCl", "rocksalt", a=5.6)], against=[twin], cutoff=3)
    balls = [scene.plot["data"][1] for scene in scenes(found.findings[0].structures[0])]
    first, second = (np.transpose([ball[axis] for axis in "xyz"]).astype(float) for ball in balls)
    assert len(first) == len(second) > 50
    assert cKDTree(first).query(second)[0].max() < 0.05


def test_a_page_shows_a_few_cases_however_many_there_are(tmp_path):
    frames = [molecule("H2O") for _ in range(600)]
    for number, atoms in enumerate(frames):
        atoms.positions *= 1 + number // 2 * 0.01
    assert len(scan(frames, cutoff=2, html=tmp_path / "a.html").duplicates) == 300
    page = (tmp_path / "a.html").read_text("utf-8")
    assert page.count('<div class="scene">') <= 12 and "and 295 more" in page


@pytest.mark.parametrize("name", ["spins", "single_nodes", "no_edges", "collinear_reversed"])
def test_a_notebook_shows_the_same_page(name, tmp_path):
    result = compare(PAIRS / f"{name}.json", html=tmp_path / "a.html")
    assert html.escape((tmp_path / "a.html").read_text("utf-8")) in result._repr_html_()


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
