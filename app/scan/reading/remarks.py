"""What the reading of some frames came across, besides the frames themselves."""

import math
from dataclasses import dataclass, field

from app.files.frame import Frame
from app.files.summary import Tally
from app.files.targets import Target, why_no_label


@dataclass
class Remarks:
    """The remarks on one batch of frames, or on all of them.

    Attributes:
        unreadable: By the number of a file, its first error.
        unlabelled: A sentence on why the first frame without the wanted label lacks it, or None.
        notes: Each note of a reader, with the places of the frames that it is about.
        hints: Those of the user's hints with which some frame was read.
        tally: Which labels the frames have, and where they were read from.
    """

    unreadable: dict[int, str] = field(default_factory=dict)
    unlabelled: str | None = None
    notes: dict[str, list[str]] = field(default_factory=dict)
    hints: set[str] = field(default_factory=set)
    tally: Tally = field(default_factory=Tally)

    def note_frame(self, frame: Frame, place: str, target: Target, label: float) -> None:
        """Record one frame.

        Args:
            frame: As it was read.
            place: What to call it, such as "a.xyz, frame 3".
            target: The wanted label.
            label: Its value in this frame, or NaN.
        """
        if math.isnan(label) and self.unlabelled is None:
            self.unlabelled = f"{place}: {why_no_label(frame, target.name)}."
        for note in frame.notes:
            self.notes.setdefault(note, []).append(place)
        self.hints.update(frame.hints)
        self.tally.count(frame.labels)

    def add(self, later: "Remarks") -> None:
        """Take in the remarks on a later batch."""
        for number, error in later.unreadable.items():
            self.unreadable.setdefault(number, error)
        if self.unlabelled is None:
            self.unlabelled = later.unlabelled
        for note, places in later.notes.items():
            self.notes.setdefault(note, []).extend(places)
        self.hints |= later.hints
        self.tally.add(later.tally)
