"""How the sections of a potential's card fit together."""

import pytest

from app import audit
from app.audit.card import Card
from app.audit.potential import drift, pairs, sections
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.probes import all_probes
from app.audit.potential.section import Check, PotentialSection
from app.audit.potential.species import Species
from app.audit.potential.structures import boxed
from app.report.blocks import Kind
from tests.audit.morse import Morse


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(drift, "STEPS", 5)


def test_a_new_check_takes_one_line_in_the_list(monkeypatch):
    def probes(species):
        return {"lone_atom": boxed([species.backbone], [(0, 0, 0)])}

    def measure(setup, earlier):
        [energy] = setup.potential.energies(["lone_atom"])
        finding = ProbeFinding("lone", Kind.WARNING, "It has no energy.", ["lone_atom"])
        return Check(False, energy), [finding]

    monkeypatch.setattr(pairs, "paths_of", lambda species: {})
    section = PotentialSection("lone", Check, measure, probes=probes)
    sections.SECTIONS.insert(-2, section)
    try:
        card = audit(Morse(), elements="Cu")
        last_probe = list(all_probes(Species.of("Cu")))[-1]
    finally:
        sections.SECTIONS.remove(section)
    assert card["lone"] == {"ok": False, "error": 0}
    assert [finding["key"] for finding in card["findings"]] == ["lone"]
    assert last_probe == "lone_atom"


def test_a_section_reads_only_what_it_says_it_needs(monkeypatch):
    needs = {section.key: section.needs for section in sections.SECTIONS}
    reads = set()

    def recording(card, key):
        waiting = [section for section in needs if section not in card.values]
        if waiting:
            reads.add((waiting[0], key))
        return card.values[key]

    monkeypatch.setattr(Card, "__getitem__", recording)
    audit(Morse(direct=0.05), elements="Cu")
    assert ("summary", "stress") in reads
    assert [(section, key) for section, key in reads if key not in needs[section]] == []


def test_a_section_cannot_stand_before_one_that_it_needs():
    with pytest.raises(ValueError, match="must come after"):
        sections.require_needs_met(sections.SECTIONS[::-1])
