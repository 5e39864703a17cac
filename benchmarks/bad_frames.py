"""The scan's false alarms on sound sets, and the share of planted faults that it finds.

python -m benchmarks.bad_frames FILE...     the three rates
python -m benchmarks.bad_frames --time      the time and memory that judging labels adds
"""

import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from resource import RUSAGE_SELF, getrusage
from typing import Any

import numpy as np
from ase.build import bulk
from ase.calculators.emt import EMT

from app.files.frame import Frame
from app.files.hints import Hints
from app.files.reading import read_frames
from app.geometry.graph import Graph
from app.scan.labels.judge import judge
from app.scan.labels.result import SetFault
from app.scan.reading.batches import Request
from app.scan.reading.dataset import DataSet
from app.scan.reading.inputs import Inputs
from app.scan.reading.loading import take_in

# Faults are planted in a random part of each set, and in at most a tenth of that part's frames.
MOST_FRAMES = 250
MOST_ATOMS = 10_000
ROUNDS = 2
# A label under this is too small for a wrong sign or unit to do harm: eV, eV/Å and eV/Å³ RMS.
SMALLEST = {"energy": 0.5, "forces": 0.05, "stress": 0.001}


def on_one_atom(forces: np.ndarray) -> np.ndarray:
    return forces + 50 * np.eye(len(forces), 1)


SINGLE_FAULTS: dict[str, tuple[str, Callable]] = {
    "energy in hartree": ("energy", lambda energy: energy / 27.2114),
    "energy 5 eV off": ("energy", lambda energy: energy + 5),
    "a huge force": ("forces", on_one_atom),
    "forces reversed": ("forces", np.negative),
    "forces in kcal/mol/Å": ("forces", lambda forces: 23.0605 * forces),
    "forces in hartree/bohr": ("forces", lambda forces: forces / 51.422),
    "forces zeroed": ("forces", np.zeros_like),
    "stress in GPa": ("stress", lambda stress: 160.2177 * stress),
    "stress reversed": ("stress", np.negative),
}
SET_FAULTS = [
    "energy in hartree",
    "forces reversed",
    "forces in kcal/mol/Å",
    "stress in GPa",
    "stress reversed",
]


@dataclass(frozen=True)
class Labelled:
    graph: Graph
    labels: dict[str, Any]

    @classmethod
    def of(cls, frame: Frame) -> "Labelled":
        values = frame.labels
        labels = {"energy": values.energy, "forces": values.forces, "stress": values.stress}
        if not np.isnan(values.state.charge):
            labels["charge"] = values.state.charge
        return cls(frame.graph, {key: value for key, value in labels.items() if value is not None})

    def has_a_large(self, label: str) -> bool:
        return np.sqrt(np.mean(np.square(self.labels.get(label, 0)))) > SMALLEST[label]

    def changed(self, label: str, change: Callable) -> "Labelled":
        if label not in self.labels:
            return self
        return replace(self, labels=self.labels | {label: change(self.labels[label])})

    def as_frame(self) -> Frame:
        properties = dict(self.labels)
        arrays = {"forces": properties.pop("forces")} if "forces" in properties else {}
        return Frame(self.graph, properties=properties, arrays=arrays)


@dataclass
class Score:
    """For each kind of fault, how often it was planted and found."""

    planted: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    blamed: int = 0  # frames that were named and had no fault of their own

    def count(self, name: str, is_found: bool) -> None:
        self.planted[name] += 1
        self.found[name] += is_found

    def show(self, title: str) -> None:
        print(f"{title}: {self.found.total()} of {self.planted.total()}; {self.blamed} blamed")
        for name, planted in self.planted.items():
            print(f"    {name:<24}{self.found[name]:>4} of {planted}")


def read(frames: list[Labelled]) -> DataSet:
    """As the scan does. Its other parts are left out, since they name no frame."""
    inputs = Inputs(Hints())
    inputs.add([frame.as_frame() for frame in frames])
    inputs.training_items = len(frames)
    return take_in(inputs, None, partial(Request, [4.0], 0.0, None), False, 1, drop_bad=False).data


def judged(frames: list[Labelled]) -> tuple[set[int], list[SetFault]]:
    verdicts = judge(read(frames), jobs=1)
    return {fault.frame for fault in verdicts.faults}, verdicts.set_faults


def a_part(frames: list[Labelled], rng: np.random.Generator) -> list[Labelled]:
    chosen = rng.permutation(len(frames))[:MOST_FRAMES]
    chosen = chosen[np.cumsum([len(frames[i].graph) for i in chosen]) <= MOST_ATOMS]
    return [frames[i] for i in np.sort(chosen)]


def plant_single_faults(frames: list[Labelled], rng: np.random.Generator, score: Score) -> None:
    spoilt = list(frames)
    planted: dict[int, str] = {}
    for name in rng.permutation(2 * list(SINGLE_FAULTS)).tolist():
        label, change = SINGLE_FAULTS[name]
        free = [
            i for i, frame in enumerate(frames) if frame.has_a_large(label) and i not in planted
        ]
        if free and len(planted) < len(frames) // 10:
            place = int(rng.choice(free))
            spoilt[place] = frames[place].changed(label, change)
            planted[place] = name
    named, _ = judged(spoilt)
    score.blamed += len(named - planted.keys())
    for place, name in planted.items():
        score.count(name, place in named)


def plant_set_faults(frames: list[Labelled], score: Score) -> None:
    """A fault counts as found if the warning blames just that label, for its sign or its unit."""
    labels = [label for label in SMALLEST if any(frame.has_a_large(label) for frame in frames)]
    for name in SET_FAULTS:
        label, change = SINGLE_FAULTS[name]
        if label in labels and len(labels) > 1:
            named, set_faults = judged([frame.changed(label, change) for frame in frames])
            kind = "sign" if change is np.negative else "unit"
            faults = [(fault["kind"], fault["labels"]) for fault in set_faults]
            score.count(name, faults == [(kind, [label])])
            score.blamed += len(named)


def rates(files: list[str], hints: Hints) -> None:
    singles = Score()
    whole_sets = Score()
    sound = Counter[str]()
    for file in files:
        frames = [Labelled.of(frame) for frame in read_frames(file, hints)]
        named, set_faults = judged(frames)
        sound.update(frames=len(frames), named=len(named), warned=len(set_faults))
        if set_faults:  # which may be true, and would hide what is planted
            print(f"{file}: {set_faults[0]['reason']}")
            continue
        rng = np.random.default_rng(0)
        part = a_part(frames, rng)
        for _ in range(ROUNDS):
            plant_single_faults(part, rng, singles)
        plant_set_faults(part, whole_sets)
        print(
            f"{file}: {len(named)} of {len(frames):,} frames named, "
            f"{len(set_faults)} warnings. So far {singles.found.total()} of "
            f"{singles.planted.total()} single faults ({singles.blamed} blamed), and "
            f"{whole_sets.found.total()} of {whole_sets.planted.total()} of sets "
            f"({whole_sets.blamed} blamed)",
            flush=True,
        )
    print(f"False alarms: {sound['named']} of {sound['frames']:,}; {sound['warned']} warnings")
    singles.show("Single faults")
    whole_sets.show("Faults of a whole set")


def alloys(count: int) -> list[Labelled]:
    """Rattled cells of 108 atoms. 100 are computed, and the rest are those again, turned."""
    rng = np.random.default_rng(0)
    frames = []
    for _ in range(100):
        atoms = bulk("Cu", a=3.75, cubic=True).repeat(3)
        atoms.symbols[rng.random(len(atoms)) < 0.3] = "Au"
        atoms.rattle(0.1, rng=rng)
        atoms.calc = EMT()
        frames.append((atoms, atoms.get_forces(), atoms.get_stress(voigt=False)))
    turned = []
    for number in range(count):
        atoms, forces, stress = frames[number % len(frames)]
        turn = np.linalg.qr(rng.normal(size=(3, 3))).Q
        graph = Graph(atoms.numbers, atoms.positions @ turn, lattice=atoms.cell.array @ turn)
        labels = {"energy": atoms.get_potential_energy(), "forces": forces @ turn}
        turned.append(Labelled(graph, labels | {"stress": turn.T @ stress @ turn}))
    return turned


def cost() -> None:
    for count in (926, 9_260):
        data = read(alloys(count))
        before = getrusage(RUSAGE_SELF).ru_maxrss
        started = time.process_time()
        judge(data, jobs=1)
        seconds = time.process_time() - started
        peak = getrusage(RUSAGE_SELF).ru_maxrss
        print(
            f"{108 * count:,} atoms: {seconds:.0f} CPU s; the process's peak rose from "
            f"{before / 1e3:.0f} to {peak / 1e3:.0f} MB",
            flush=True,
        )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--elements")
    parser.add_argument("--time", action="store_true")
    arguments = parser.parse_args()
    if arguments.files:
        rates(arguments.files, Hints.of(elements=arguments.elements))
    if arguments.time:
        cost()


if __name__ == "__main__":
    main()
