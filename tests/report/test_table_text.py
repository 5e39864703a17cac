import csv

import pytest

from app.experiments.table.results import Record, Score, Table
from app.families.counterexamples import counterexample
from app.oracle.bound import AT, BELOW, Bound, ruling
from app.report.table_files import write_table_files
from app.report.table_layout import lay_out
from app.report.table_text import terminal

LABEL = r"=a_b|[red]$\x$ & 5%"


def cell(row, outcome, bound):
    oracle, solved = ruling(counterexample("two_body"), bound), 4 if outcome == AT else 1
    score = Score(solved, 0.625, 0.2, [], True, outcome, True, 0.1, oracle, 1.0, [])
    return Record(row, "1", "tfn", {}, num_layers=1, seeds=4, score=score)


@pytest.fixture(scope="module")
def table():
    cells = [cell(LABEL, BELOW, Bound("gwl", 1)), cell("DimeNet", AT, Bound("directional", 2))]
    return Table("mine", LABEL, "k", None, "accuracy", {}, cells)


def test_a_label_stays_text_in_every_format(table, tmp_path):
    layout = lay_out(table)
    write_table_files(table, layout, tmp_path)
    text = {end: (tmp_path / f"table.{end}").read_text("utf-8") for end in ("csv", "md", "tex")}
    assert LABEL in terminal(layout)
    assert next(csv.DictReader(text["csv"].splitlines()))["row"] == f"'{LABEL}"
    assert r"| =a\_b\|\[red\]\$\\x\$ \& 5% |" in text["md"]
    assert r"=a\_b\textbar{}{[}red]\$\textbackslash{}x\$ \& 5\% &" in text["tex"]


def test_a_cell_below_its_bound_is_marked_and_explained(table):
    text = terminal(lay_out(table))
    assert "62 ± 20 (1/4) *" in text
    assert f"* Below its bound, can represent but did not learn: {LABEL} at 1." in text


def test_a_model_that_looks_further_than_its_layers_does_not_seem_to_beat_the_oracle(table):
    layout = lay_out(table)
    assert str(dict(layout.oracle_rows)["Oracle: directional"][0]) == "100"
    assert any(note.startswith("DimeNet: more hops than layers") for note in layout.notes)
