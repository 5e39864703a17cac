"""From a table's file and overrides to its cells, without training."""

import pytest

from app.config.catalogue import catalogue
from app.config.overrides import by_key, value
from app.tables.definition import read_definition
from app.tables.grid import Selection, make_grid
from tests.places import MY_NET


def grid_of(name, *overrides):
    words = by_key(overrides)
    chosen = {key: value(words.pop(key)) for key in words.keys() & {"rows", "columns", "extras"}}
    return make_grid(read_definition(str(name)), Selection(**chosen), words)


def places(grid):
    return [(cell.row, cell.column) for cell in grid.cells]


@pytest.mark.parametrize("name", catalogue("table"))
def test_every_row_of_a_built_in_table_composes(name):
    table = read_definition(name)
    last = list(table.columns)[-1]
    grid = make_grid(table, Selection(columns=[last]), {})
    assert places(grid) == [(row, last) for row in table.rows]


def test_narrowing():
    grid = grid_of("rotsym", "model=tfn", "model.max_ell=2,3", "data.fold=3")
    assert places(grid) == [("TFN L=2", "3"), ("TFN L=3", "3")]
    assert places(grid_of("rotsym", "rows=TFN L=2,E-GNN", "columns=[10]"))[0] == ("TFN L=2", "10")


def test_a_named_recipe_replaces_the_table_s_own():
    [cell] = grid_of("depth", "recipe=published", "rows=TFN", "columns=2").cells
    assert (cell.config.training.recipe.lr, cell.config.training.recipe.batch_size) == (1e-4, 1)


def test_several_values_of_a_key_give_a_row_each():
    custom = "model=custom,tfn", f"model.target={MY_NET}", "columns=3"
    grid = grid_of("depth", *custom, "+model.vectors=false,true", "+model.sizes=[1,2]")
    assert [cell.row for cell in grid.cells] == [
        "custom vectors=False",
        "custom vectors=True",
        "TFN",
    ]
    arguments = [cell.config.model.arguments for cell in grid.cells]
    assert [of_cell.get("vectors") for of_cell in arguments] == [False, True, None]
    assert arguments[0]["sizes"] == [1, 2]


def test_extra_rows():
    assert len(grid_of("depth", "extras=true", "columns=2").cells) == 8


def test_labels_stay_as_typed(write):
    labels = ["no", "off", "1.10", "1e-3", "007", "null"]
    rows = "".join(f"  {label}: model=schnet\r\n" for label in labels)
    path = write("t.yaml", f"title: ${{oc.env:HOME}}\r\nrows:\r\n{rows}")
    grid = grid_of(path)
    assert [cell.row for cell in grid.cells] == labels
    assert grid.definition.title == "${oc.env:HOME}"
    assert [cell.row for cell in grid_of(path, "rows=1.10,1e-3").cells] == ["1.10", "1e-3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rows: {A: model=tfn}\ncolumns:\n  1: seed=1\n  1: seed=2", "column '1' is there twice"),
        ("rows:\n  mace:\n  tfn:\n", "the row 'mace' is empty"),
        ("rows: {A: model=tfn}\nextra_rows: {A: model=gvp}", "also among the extra_rows"),
        ("rows: {A: model=tfn}\nrows: {B: model=gvp}", "key 'rows' is there twice"),
        ("rows: {A: model=tfn trainer.devices=2}", "on one device"),
        ("rows: {A: model=tfn}\nseed: 3", "Unknown key 'seed'"),
        ("rows: {A: {model: tfn}}", "must be one line of text"),
        ("title: no rows", "needs `rows`"),
    ],
)
def test_bad_files(gwl, write, text, message):
    assert message in gwl("table", write("t.yaml", text)).refusal()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dept", "Choose from: body_order, depth"),
        ("depth seeds=0", "seeds must be"),
        ("depth seeds=2,3", "seeds must be a whole number"),
        ("depth extras=perhaps", "true or false"),
        ("depth rows=NequIP", "Choose from: SchNet"),
        ("depth model.num_layer=3", "model.num_layers"),
        ("depth model.target=net.py:Net", "Add model=custom"),
        ("depth launcher=pbs", "slurm"),
        ("depth epochs=3", "seeds, rows, columns"),
        ("depth ckpt_path=last.ckpt", "ckpt_path would have no effect"),
        ("depth logger=csv", "logger would have no effect"),
        ("depth trainer.enable_checkpointing=true", "would have no effect"),
        ("missing.yaml", "missing.yaml"),
    ],
)
def test_bad_input(gwl, arguments, message):
    assert message in gwl("table", *arguments.split()).refusal()
