"""The commands of the README and the tutorials run, and the glossary has every term."""

import re
import shlex
import shutil

import pytest

from app.report.terms import TERMS
from tests.places import ROOT

TUTORIALS = "docs/first_potential.md", "docs/first_network.md"
# What keeps a command quick. Its other words run as they are printed.
SHORTENED = {"train": ["trainer.max_epochs=2", "trainer.devices=1"], "scan": ["--jobs", "1"]}


def commands(page):
    """Those to type, and those of transcripts, unless they need data or a package that we lack."""
    text = (ROOT / page).read_text()
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    blocks += re.findall(r"^\$ ((?!.*(?:acetylacetone|chgnet)).*\n)", text, re.MULTILINE)
    lines = "".join(blocks).replace("\\\n", " ").replace("python train.py", "gwl train")
    return [
        shlex.split(line, comments=True)[1:] for line in lines.splitlines() if line[:4] == "gwl "
    ]


@pytest.mark.parametrize("page", [*TUTORIALS, "README.md"])
def test_the_commands_of_a_page_run_in_their_order(page, gwl, tmp_path):
    for folder in ("data", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    [model] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "my_net.py").write_text(model)
    to_run = commands(page)
    assert len(to_run) > 3
    if page not in TUTORIALS:
        of_tutorials = [words for tutorial in TUTORIALS for words in commands(tutorial)]
        to_run = [words for words in to_run if words not in of_tutorials]
    for words in to_run:
        outcome = gwl(*words, *SHORTENED.get(words[0], []))
        assert outcome.code == 0, (words, outcome.out, outcome.err)


def test_the_glossary_has_every_term_that_reports_explain():
    rows = re.findall(r"^\| (.*?) \|", (ROOT / "docs/glossary.md").read_text(), re.MULTILINE)
    explained = {term for row in rows for term in row.split(", ")}
    assert {term.name for term in TERMS} <= explained
