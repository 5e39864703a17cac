"""Pages in Chromium, with a mouse at 1280 px and with a finger at 400 px."""

import csv
import shutil

import numpy as np
import pytest
from ase.build import molecule
from ase.calculators.singlepoint import SinglePointCalculator
from playwright.sync_api import sync_playwright

from app import compare, scan
from app.files.in_memory import from_atoms
from app.report.blocks import Cell, Report, State, Table, Text
from app.report.html import as_page
from app.training.tasks.energy.parity import Parity
from tests.places import BUTENES

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
on_both_screens = pytest.mark.parametrize("is_phone", [False, True], ids=["mouse", "finger"])

HOSTILE = '=1+1,"<img src=x onerror=alert(1)></script>{{ 7 * 7 }}'
BAD_FRAME = 317
BAD_ATOM = 2


class Screen:
    """One open page, and what a hand does to it."""

    def __init__(self, page, is_phone):
        self.page = page
        self.is_phone = is_phone
        self.devtools = page.context.new_cdp_session(page)

    def middle(self, locator):
        locator.scroll_into_view_if_needed()
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def drag(self, locator, right, down):
        x, y = self.middle(locator)
        if not self.is_phone:
            self.page.mouse.move(x, y)
            self.page.mouse.down()
            self.page.mouse.move(x + right, y + down, steps=4)
            self.page.mouse.up()
            return
        for step in range(6):
            point = {"x": x + right * step / 5, "y": y + down * step / 5}
            kind = "touchMove" if step else "touchStart"
            self.devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        self.devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def scrolls_over(self, locator):
        x, y = self.middle(locator)
        before = self.page.evaluate("scrollY")
        if self.is_phone:
            self.drag(locator, 0, -100)
        else:
            self.page.mouse.move(x, y)
            self.page.mouse.wheel(0, 100)
        self.page.wait_for_function(f"scrollY > {before + 30}")

    def press(self, locator):
        hand = self.page.touchscreen.tap if self.is_phone else self.page.mouse.click
        hand(*self.middle(locator))

    def pictures(self):
        return self.page.eval_on_selector_all("canvas", "all => all.map(one => one.toDataURL())")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def opened(browser, tmp_path):
    """No page may ask for anything but itself, or raise an error."""
    file = tmp_path / "page.html"
    requests = set()
    errors = []
    pages = []

    def open_page(html, is_phone=False, **settings):
        file.write_text(html, "utf-8")
        size = {"width": 400 if is_phone else 1280, "height": 600}
        page = browser.new_page(
            viewport=size, has_touch=is_phone, is_mobile=is_phone, offline=True, **settings
        )
        pages.append(page)
        page.on("request", lambda request: requests.add(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(file.as_uri())
        page.wait_for_selector("body.ready")
        return Screen(page, is_phone)

    yield open_page
    for page in pages:
        page.close()
    assert (requests, errors) == ({file.as_uri()}, [])


@pytest.fixture(scope="module")
def one_structure_twice():
    """Its two pictures are equal exactly when the two cameras are."""
    return as_page(compare(BUTENES[0], BUTENES[0], cutoff=1.7).report())


@pytest.fixture(scope="module")
def fit_with_an_outlier():
    rng = np.random.default_rng(0)
    forces = rng.normal(size=(500, 3, 3))
    frames = []
    for number, own in enumerate(forces):
        atoms = molecule("H2O", info={"name": HOSTILE if number == BAD_FRAME else "water"})
        atoms.calc = SinglePointCalculator(atoms, energy=0.0, forces=own)
        frames.append(from_atoms(atoms))
    predicted = forces + rng.normal(scale=0.01, size=forces.shape)
    predicted[BAD_FRAME, BAD_ATOM, 1] = forces[BAD_FRAME, BAD_ATOM, 1] + 2
    energies = rng.normal(size=500)
    compared = {"energy": (energies, energies), "forces": (predicted.ravel(), forces.ravel())}
    figure = Parity(frames, range(500), compared).figure()
    return as_page(Report("A fit", ["It fits."], [figure, Text(["More."] * 30)]))


@on_both_screens
def test_both_structures_end_a_turn_in_one_view_that_can_be_reset(
    opened, one_structure_twice, is_phone
):
    screen = opened(one_structure_twice, is_phone)
    start, also_start = screen.pictures()
    assert start == also_start
    seen = {start}
    for canvas in screen.page.locator("canvas").all():
        screen.drag(canvas, 90, 25)
        first, second = screen.pictures()
        assert first == second and first not in seen
        seen.add(first)
    screen.page.get_by_role("button", name="Reset").click()
    assert screen.pictures() == [start, start]


@on_both_screens
def test_the_page_scrolls_over_a_structure_and_leaves_it_be(opened, one_structure_twice, is_phone):
    screen = opened(one_structure_twice, is_phone)
    before = screen.pictures()
    screen.scrolls_over(screen.page.locator("canvas").first)
    assert screen.pictures() == before


@on_both_screens
def test_a_point_of_a_parity_plot_leads_to_its_frame(opened, fit_with_an_outlier, is_phone):
    screen = opened(fit_with_an_outlier, is_phone)
    page = screen.page
    plot = page.locator(".plot").nth(1)
    outlier = plot.locator(".point").last  # the worst is drawn on top
    if not is_phone:
        page.mouse.move(*screen.middle(outlier))
        assert f"frame {BAD_FRAME} ({HOSTILE[:20]}" in plot.locator(".hovertext").text_content()
    screen.press(outlier)
    assert page.inner_text(".shown .scene b") == f"frame {BAD_FRAME} ({HOSTILE})"
    assert f"force on atom {BAD_ATOM} along y" in page.inner_text(".shown .remark")
    assert page.locator(".shown canvas").is_visible() and not page.locator("img").count()
    assert plot.locator(".xtick text").first.bounding_box()["height"] >= 12
    screen.scrolls_over(plot)


def test_every_leak_can_be_sorted_and_saved_with_its_title_as_text(opened):
    frames = [molecule("H2O", info={"name": f"water {number}"}) for number in range(30)]
    for number, atoms in enumerate(frames):
        atoms.positions *= 1 + 0.05 * number
    frames[29].info["name"] = HOSTILE
    screen = opened(as_page(scan(frames, against=frames, cutoff=3).report()))
    listing = screen.page.locator(".listing").first
    listing.locator("summary").click()
    for _ in ("ascending", "descending"):
        listing.get_by_role("button", name="test frame").click()
    assert listing.locator("td").all_text_contents()[:2] == ["29", HOSTILE]
    with screen.page.expect_download() as download:
        listing.get_by_role("button", name="Save as CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [int(row["training frame"]) for row in rows] == list(range(29, -1, -1))
    assert rows[0]["test title"] == f"'{HOSTILE}"


def test_a_dark_phone_shows_every_column_and_explains_a_term(opened):
    row = ["a_long_name_of_a_pair", *["1.234e-08"] * 6, Cell("not seen", State.WEAK)]
    table = Table(["pair", *"abcdef", "verdict"], [row])
    report = Report("A table", ["Raise the tensor order."], [table])
    screen = opened(as_page(report), is_phone=True, color_scheme="dark")
    verdict = screen.page.locator("td").last.bounding_box()
    assert 0 < verdict["x"] < verdict["x"] + verdict["width"] <= 400
    paper = screen.page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/g)")
    assert max(map(int, paper)) < 50
    screen.press(screen.page.locator(".term").first)
    screen.page.locator("#tip").wait_for()
    assert screen.page.inner_text("#tip") == screen.page.locator("dd").text_content()
