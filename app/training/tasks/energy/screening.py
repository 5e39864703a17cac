"""What a fit does about the faults that its scan finds in the labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.errors import InputError
from app.families.labelled import LabelledSet
from app.files.frame import Frame
from app.files.hints import as_data_key
from app.files.keys import ENERGY, STRESS
from app.geometry.graph import Array
from app.report.wording import counted, some_of, spans
from app.scan.labels.repairs import with_its_repair
from app.scan.labels.result import BadFrame
from app.scan.labels.verdicts import FaultKind
from app.scan.result import Scan
from app.subjects.energy_calibration import Calibration, in_words

SHOWN = 5  # reasons


@dataclass(frozen=True)
class Screening:
    """Frames are counted from 0, each in its own file."""

    data: LabelledSet
    bad_frames: Sequence[BadFrame]  # of the training file and of the test file, the worst first
    left_out_before: list[BadFrame] | None  # by the run that this one resumes

    @classmethod
    def of(
        cls, data: LabelledSet, scanned: Scan, left_out_before: list[BadFrame] | None
    ) -> "Screening":
        """Refuse a fault of the whole set, since leaving out frames would not cure it."""
        _require_sound_set(scanned)
        screening = cls(data, scanned.bad_frames, left_out_before)
        screening._require_energies(data.test_frames or (), "Test frame")
        if data.keep_bad:
            screening._require_energies(data.frames, "Frame")
        return screening

    @property
    def left_out(self) -> list[BadFrame]:
        """A test file is the user's yardstick, so none of its frames is left out."""
        if self.left_out_before is not None:  # a later release may judge the frames otherwise
            return self.left_out_before
        if self.data.keep_bad:
            return []
        named = [bad for bad in self.bad_frames if not bad["is_test"]]
        return named + self._without_energy({bad["frame"] for bad in named})

    @property
    def usable(self) -> Array:
        """The frames of the training file that may be trained on or held out."""
        left_out = [bad["frame"] for bad in self.left_out]
        usable = np.setdiff1d(np.arange(len(self.data.frames)), left_out)
        if not len(usable):
            raise InputError(f"Every frame of {self.data.name} is bad. gwl scan lists the reasons.")
        return usable

    @property
    def notes(self) -> list[str]:
        in_training = [bad for bad in self.bad_frames if not bad["is_test"]]
        in_test = [bad for bad in self.bad_frames if bad["is_test"]]
        notes = []
        if self.left_out:
            head = "Left out {} as bad ({}). data.keep_bad=true keeps bad frames."
            notes.append(_listed(head, "frame", self.left_out))
        elif in_training:
            notes.append(_listed("Kept {} that the scan finds bad ({}).", "frame", in_training))
        if in_test:
            head = "The test errors include {} that the scan finds bad ({})."
            notes.append(_listed(head, "test frame", in_test))
        return notes

    def _without_energy(self, named: set[int]) -> list[BadFrame]:
        """The scan names these only while most frames have an energy."""
        return [
            BadFrame(
                frame=number,
                is_test=False,
                kind=FaultKind.MISSING_LABEL.value,
                atoms=[],
                reason="it has no energy",
            )
            for number, frame in enumerate(self.data.frames)
            if frame.labels.energy is None and number not in named
        ]

    @staticmethod
    def _require_energies(frames: Sequence[Frame], noun: str) -> None:
        for number, frame in enumerate(frames):
            if frame.labels.energy is None:
                fault = "no finite energy" if ENERGY in frame.labels.broken else "no energy"
                raise InputError(
                    f"{noun} {number} has {fault}, so it can be neither fitted nor scored. "
                    "Take it out of the file, as gwl scan --label KEY --write FILE --drop-bad does."
                )


def notes_on_states(test_frames: Sequence[Frame], calibration: Calibration) -> list[str]:
    """On the test frames with a charge or spin that no training frame has."""
    unknown = [calibration.unknown_inputs(frame.labels.state) for frame in test_frames]
    states = [in_words(inputs) for inputs in unknown if inputs]
    charged = [frame for frame in test_frames if calibration.unheard_charge(frame.labels.state)]
    notes = []
    if states:
        notes.append(
            f"The test errors include {counted(len(states), 'frame')} in a state that training "
            f"lacks: {some_of(list(dict.fromkeys(states)))}."
        )
    if charged:
        notes.append(
            f"The test errors include {counted(len(charged), 'frame')} with a charge, which this "
            "fit takes no account of."
        )
    return notes


def _require_sound_set(scanned: Scan) -> None:
    for fault in scanned.set_faults:
        message = with_its_repair(fault, as_data_key)
        # Without the energies there is no fit, and a wrong unit of forces is often theirs too.
        is_dispensable = fault["labels"] == [STRESS] or fault["kind"] == "sign"
        if not fault["repairs"] and is_dispensable and ENERGY not in fault["labels"]:
            keys = " ".join(f"data.{label}_key=none" for label in fault["labels"])
            message += f" To fit without those labels, give {keys}."
        raise InputError(message)


def _listed(head: str, noun: str, bad_frames: Sequence[BadFrame]) -> str:
    """`head` has a place for the number of frames, and one for their numbers."""
    numbers = sorted(bad["frame"] for bad in bad_frames)
    reasons = [f"{noun} {bad['frame']}: {bad['reason']}" for bad in bad_frames]
    rest = [f"and {len(reasons) - SHOWN:,} more, which gwl scan lists"] * (len(reasons) > SHOWN)
    return "\n".join(
        [head.format(counted(len(numbers), noun), spans(numbers)), *reasons[:SHOWN], *rest]
    )
