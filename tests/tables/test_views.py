import csv

import pytest

from app.config.composer import run_config
from app.families.counterexamples import counterexample
from app.oracle.bound import AT, BELOW, Bound, ruling
from app.report.figures import as_bytes
from app.tables.figures import table_figure
from app.tables.report import TableResult
from app.tables.result import CellRecord, Score

LABEL = r"=a_b|[red]$\x$ & 5% <b>"


def table_with(label):
    def cell(row, outcome, bound):
        oracle = ruling(counterexample("two_body"), bound)
        solved = {AT: 4, BELOW: 1}[outcome]
        score = Score(solved, 0.625, 0.2, [], True, outcome, True, 0.1, oracle, 1.0, [])
        return CellRecord(row, "1", "tfn", {}, num_layers=1, seeds=4, score=score, data=data)

    data = run_config("data=counterexample", "data.name=two_body").data
    cells = [cell(label, BELOW, Bound("gwl", 1)), cell("DimeNet", AT, Bound("directional", 2))]
    return TableResult("mine", label, "k", None, "accuracy", {}, cells)


@pytest.fixture(scope="module")
def table():
    return table_with(LABEL)


def test_a_label_stays_text_in_every_format(table, tmp_path):
    table.save(tmp_path)
    table.write_html(tmp_path / "table.html")
    text = {file.suffix: file.read_text("utf-8", "replace") for file in tmp_path.iterdir()}
    assert LABEL in str(table)
    assert next(csv.DictReader(text[".csv"].splitlines()))["row"] == f"'{LABEL}"
    assert r"| =a\_b\|\[red\]\$\\x\$ \& 5% \<b\> |" in text[".md"]
    assert r"=a\_b\textbar{}{[}red]\$\textbackslash{}x\$ \& 5\% \textless" in text[".tex"]
    assert "&amp; 5% &lt;b&gt;" in text[".html"] and "5% <b>" not in text[".html"]


def test_the_answer_comes_first_and_a_cell_below_its_bound_is_explained(table):
    assert "1 of 2 cells" in str(table).splitlines()[0]
    assert "62 ± 20 (1/4) *" in str(table)
    [finding] = table.findings
    assert (finding.key, finding.kind) == (BELOW, "warning")
    assert "did not learn" in finding.text and f"{LABEL} at 1" in finding.text
    assert finding.text in str(table)


def test_a_model_that_looks_further_than_its_layers_does_not_seem_to_beat_the_oracle(table):
    assert ["Oracle: directional", "100"] in table.report().blocks[0].rows
    assert "DimeNet: more hops than layers" in str(table)


def test_a_chinese_label_needs_no_font(monkeypatch):
    monkeypatch.setattr("app.report.figures._cjk_families", list)
    assert as_bytes(table_figure(table_with("模型")), "png", 60).startswith(b"\x89PNG")


def test_chinese_and_japanese_labels_are_not_all_the_same_box():
    labels = "模型", "网络", "モデ"
    assert len({as_bytes(table_figure(table_with(label)), "png", 60) for label in labels}) == 3
