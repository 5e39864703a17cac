"""The advice on a data set, from the user's arguments to the result."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from app.advise.commands import commands
from app.advise.proofs import blind_twists, proof
from app.advise.reading import Drawn, draw
from app.advise.report import AdviceResult
from app.errors import InputError, require_integer, require_positive
from app.files.hints import Hints, as_flag
from app.files.keys import ENERGY, LEFT_OUT
from app.files.reading import is_path
from app.limits.comparison import NEAR_THE_BEST, Comparison
from app.limits.diagnosis import limits_of
from app.limits.ladder import Ladder
from app.limits.places import places_of
from app.limits.sample import LONGEST_CUTOFF, MOST_ATOMS, Sample, drawn
from app.linear.ladder.rungs import LAYERS, MAX_ORDER, Rung
from app.report import progress
from app.report.result import page_file
from app.report.wording import counted, spans
from app.scan.labels.repairs import with_its_repair
from app.scan.result import Scan
from app.scan.run import scan

FEW_ROWS = 3_000  # about as many as the largest rung has columns
USUAL = Rung(cutoff=5.0, layers=2, order=2, body_order=4)  # stands for a model that is not given


def advise(
    structures: Iterable[Any] | Any,
    *,
    cutoff: float | None = None,
    layers: int | None = None,
    order: int | None = None,
    body_order: int | None = None,
    label: str | None = None,
    html: str | Path | None = None,
    format: str | None = None,
    elements: Sequence[str] | str | None = None,
    units: str | float | None = None,
    energy_unit: str | None = None,
    forces_unit: str | None = None,
    stress_unit: str | None = None,
    flip: Sequence[str] | str | None = None,
) -> AdviceResult:
    """Find the cheapest network that fits a set about as well as any, and what limits the fit.

    Args:
        structures: A file, a folder, a glob, or a list of whatever `compare` takes, with labels.
        cutoff: Of your present model, in Å. Whatever you leave out of these four is that of a
            usual model: 5 Å, 2 layers, order 2 and body order 4.
        layers: Its number of layers, from 1 to 3.
        order: Its tensor order, from 0 (distances alone) to 3.
        body_order: The atoms in one term of a layer: 2 at order 0, and else 3 or 4.
        label: The key of the label. The default is the energy, with its forces.
        html: A file for the report as a page.
        format: As for `scan`.
        elements: As for `scan`.
        units: As for `scan`.
        energy_unit: As for `scan`.
        forces_unit: As for `scan`.
        stress_unit: As for `scan`.
        flip: As for `scan`.

    Returns:
        A result whose attributes are the keys of `gwl advise --json`.
    """
    present = _present_model(cutoff, layers, order, body_order)
    page = html and page_file(html)
    reading = {"format": format, "elements": elements, "units": units, "energy_unit": energy_unit}
    reading |= {"forces_unit": forces_unit, "stress_unit": stress_unit, "flip": flip}
    read = draw(structures, Hints.of(**reading), label)  # type: ignore[arg-type]
    sample = drawn(read.frames, read.target, present.cutoff, read.seen)
    number_of = {id(frame): number for frame, number in zip(read.frames, read.numbers, strict=True)}
    numbers = [number_of[id(frame)] for frame in sample.frames]
    scanned = _scanned(sample, present)
    bad = [bad["frame"] for bad in scanned.bad_frames]

    ladder = Ladder(sample.without(bad), sample.cutoffs(present.cutoff))
    comparison = Comparison(ladder)
    progress.stage("Fitting the rungs", len(ladder.rungs) // len(ladder.cutoffs))
    advised = comparison.cheapest(ladder.rungs, NEAR_THE_BEST)
    twists = blind_twists(scanned, present)
    examples = [sample.graphs[twist["frame"]] for twist in twists]
    twists = [twist | {"frame": numbers[twist["frame"]]} for twist in twists]
    path = _only_path(structures)
    is_energy = read.target.quantity == ENERGY
    keys = {"energy_key": label if is_energy and label == read.target.name else None, **reading}
    result = AdviceResult(
        **vars(limits_of(ladder, present)),
        data=path or counted(read.seen, "frame"),
        label=read.target.name,
        is_energy=is_energy,
        frames=read.seen,
        sampled_frames=len(ladder.sample.frames),
        what_was_read=read.what_was_read,
        advice=comparison.step(advised),
        best=comparison.step(ladder.best_so_far()),
        baseline=replace(comparison.step(ladder.rungs[0], ladder.nothing), cost=0.0),
        is_present_given=(cutoff, layers, order, body_order) != (None,) * 4,
        ladder=list(map(comparison.step, ladder.rungs)),
        places=places_of(ladder, ladder.misses(present)),
        blind_twists=twists,
        commands=commands(advised, path, keys),
        notes=_notes(read, ladder.sample, [numbers[frame] for frame in sorted(bad)]),
        proofs=[proof(*pair, present, scanned) for pair in zip(twists, examples, strict=True)],
    )
    if page:
        result.write_html(page)
    return result


def _present_model(
    cutoff: float | None, layers: int | None, order: int | None, body_order: int | None
) -> Rung:
    cutoff = USUAL.cutoff if cutoff is None else cutoff
    layers = USUAL.layers if layers is None else layers
    if order is None:
        order = 0 if body_order == 2 else USUAL.order
    if body_order is None:
        body_order = USUAL.body_order if order else 2
    require_positive("The cutoff", cutoff)
    if cutoff > LONGEST_CUTOFF:
        raise InputError(f"The cutoff must be at most {LONGEST_CUTOFF:g} Å, not {cutoff:g}.")
    require_integer("The number of layers", layers, 1, LAYERS[-1])
    require_integer("The order", order, 0, MAX_ORDER)
    require_integer("The body order", body_order, 2, 4)
    if (order == 0) != (body_order == 2):
        raise InputError("Order 0 and body order 2 go together: both mean distances alone.")
    return Rung(float(cutoff), layers, order, body_order)


def _scanned(sample: Sample, present: Rung) -> Scan:
    """A fault of the whole set would be taken for a limit of the model. The stress is not used."""
    label = None if sample.target.quantity == ENERGY else sample.target.name
    frames = [
        replace(frame, wanted=replace(frame.wanted, stress=LEFT_OUT)) for frame in sample.frames
    ]
    scanned = scan(frames, cutoff=present.cutoff, label=label, within=0, jobs=1)
    if label is not None:  # its energies and forces are of no concern
        return replace(scanned, bad_frames=[])
    for fault in scanned.set_faults:
        raise InputError(with_its_repair(fault, as_flag))
    return scanned


def _only_path(structures: Any) -> str | None:
    if isinstance(structures, list | tuple) and len(structures) == 1:
        structures = structures[0]
    return str(structures) if is_path(structures) else None


def _notes(read: Drawn, sample: Sample, bad_frames: list[int]) -> list[str]:
    notes = list(read.notes)
    if bad_frames:
        notes.append(
            f"Left out as bad, for reasons that gwl scan gives: frames {spans(bad_frames)}."
        )
    too_large = sum(len(frame.graph) > MOST_ATOMS for frame in read.frames)
    if too_large:
        share = too_large / len(read.frames)
        notes.append(f"Left out for having over {MOST_ATOMS} atoms: {share:.0%} of the frames.")
    rows = len(sample.frames) + 3 * sum(map(len, sample.chosen))
    if rows < FEW_ROWS and sample.share < 0.5:
        notes.append(
            f"There was time for only {rows:,} of the labels, so larger settings look worse here "
            "than they are on the whole set."
        )
    return notes
