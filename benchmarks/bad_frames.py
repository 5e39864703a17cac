"""False alarms on sound sets, and the share of planted faults that the scan names.

python -m benchmarks.bad_frames FILE... [--elements C,H]
"""

from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from app import scan
from app.files import labels
from app.files.frame import Frame
from app.files.hints import Hints
from app.files.reading import read_frames

MOST_FRAMES, PLANTED, ROUNDS = 500, 2, 3


def relabelled(frame: Frame, label: str, change: Callable) -> Frame | None:
    values = {
        "energy": labels.number(frame, labels.energy_key(frame)),
        "forces": labels.forces(frame),
        "stress": labels.stress(frame),
    }
    if values[label] is None or not np.any(values[label]):
        return None
    values[label] = change(values[label])
    values = {key: value for key, value in values.items() if value is not None}
    forces = {"forces": values.pop("forces")} if "forces" in values else {}
    values[labels.energy_key(frame)] = values.pop("energy")
    return Frame(frame.graph, frame.tolerance, values, forces)


def overlapping(frame: Frame) -> Frame | None:
    if len(pos := frame.graph.pos.copy()) < 3:
        return None
    pos[1] = pos[0] + 0.15
    return replace(frame, graph=replace(frame.graph, pos=pos))


def on_one_atom(forces: np.ndarray, size: float) -> np.ndarray:
    return forces + size * np.eye(len(forces), 1)


FAULTS: dict[str, Callable[[Frame], Frame | None]] = {
    "energy in hartree": lambda f: relabelled(f, "energy", lambda e: e / 27.2114),
    "energy 5 eV off": lambda f: relabelled(f, "energy", lambda e: e + 5),
    "a huge force": lambda f: relabelled(f, "forces", lambda x: on_one_atom(x, 50)),
    "forces reversed": lambda f: relabelled(f, "forces", np.negative),
    "forces in kcal/mol": lambda f: relabelled(f, "forces", lambda x: 23.0605 * x),
    "stress in GPa": lambda f: relabelled(f, "stress", lambda x: 160.2177 * x),
    "stress reversed": lambda f: relabelled(f, "stress", np.negative),
    "overlapping atoms": overlapping,
}


def named(frames: list[Frame]) -> set[int]:
    return {bad["frame"] for bad in scan(frames, cutoff=3, within=0, layers=1).bad_frames}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--elements")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    planted, found = Counter[str](), Counter[str]()
    for file in arguments.files:
        frames = list(read_frames(file, Hints.of(elements=arguments.elements)))
        frames = [replace(frame, hints=()) for frame in frames]
        print(f"{file}: {len(named(frames))} false alarms in {len(frames):,} frames")
        frames, beside = frames[:MOST_FRAMES], 0
        for _ in range(ROUNDS):
            spoilt, kinds = list(frames), {}
            places = rng.permutation(len(frames))[: len(frames) // 5].tolist()
            for place, kind in zip(places, list(FAULTS) * PLANTED, strict=False):
                if frame := FAULTS[kind](frames[place]):
                    spoilt[place], kinds[place] = frame, kind
            bad = named(spoilt)
            planted.update(kinds.values())
            found.update(kinds[place] for place in bad & kinds.keys())
            beside += len(bad - kinds.keys())
        print(f"    and {beside} beside the planted faults")
    for kind in FAULTS:
        print(f"{kind:<20}{found[kind]:>4} of {planted[kind]}")


if __name__ == "__main__":
    main()
