"""What a reader calls the frames of a scan: their numbers, their own titles and their files."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from app.report.origin import short_names
from app.scan.reading.dataset import Source
from app.scan.reading.titles import Titles

Column = Callable[[int], str | int]  # from a frame to its entry


@dataclass(frozen=True)
class FrameNames:
    """It takes frames by one number, in which the test frames follow the training frames.

    Attributes:
        training_frames: Their number.
        sources: The files of the training frames.
        test_sources: Those of the test frames, or None without a test set.
        titles: Of all frames, or None for graphs without positions.
    """

    training_frames: int
    sources: Sequence[Source]
    test_sources: Sequence[Source] | None
    titles: Titles | None

    def is_test(self, frame: int) -> bool:
        return frame >= self.training_frames

    def number(self, frame: int) -> int:
        """Within its own set."""
        return frame - self.training_frames if self.is_test(frame) else frame

    def short(self, frame: int) -> str:
        return f"{'test frame' if self.is_test(frame) else 'frame'} {self.number(frame)}"

    def label(self, frame: int) -> str:
        """Such as `test frame 5 (mp-149, in test.xyz)`."""
        place = self.file(frame) if len(self._file_names) > 1 else ""
        if self._place_in_file(frame) != self.number(frame):
            place = f"frame {self._place_in_file(frame)} of {place}"
        elif place:
            place = f"in {place}"
        about = ", ".join(filter(None, [self.title(frame), place]))
        return f"{self.short(frame)} ({about})" if about else self.short(frame)

    def title(self, frame: int) -> str:
        return "" if self.titles is None else self.titles[frame]

    def file(self, frame: int) -> str:
        source = self._source(frame)
        return "" if source is None else self._file_names[source["path"]]

    def columns(self, noun: str, frames: Sequence[int]) -> dict[str, Column]:
        """Those that identify these frames in a list, by their names.

        Args:
            noun: What goes before each name, such as "test ".
            frames: A column that would say nothing about them is left out.
        """
        columns: dict[str, Column] = {f"{noun}frame": self.number}
        sets = {self.is_test(frame) for frame in frames}
        if not noun and True in sets:
            columns["set"] = self._set
        if self.titles is not None and self.titles.size[list(frames)].any():
            columns[f"{noun}title"] = self.title
        if any(len(self._sources(is_test)) > 1 for is_test in sets):
            columns[f"{noun}file"] = self.file
            columns[f"{noun}frame in its file"] = self._place_in_file
        return columns

    @cached_property
    def _file_names(self) -> dict[str, str]:
        return short_names(source["path"] for source in [*self.sources, *self._sources(True)])

    def _set(self, frame: int) -> str:
        return "test" if self.is_test(frame) else "training"

    def _sources(self, is_test: bool) -> Sequence[Source]:
        return (self.test_sources or []) if is_test else self.sources

    def _source(self, frame: int) -> Source | None:
        sources = self._sources(self.is_test(frame))
        place = bisect_right(sources, self.number(frame), key=lambda source: source["first_frame"])
        return sources[place - 1] if place else None

    def _place_in_file(self, frame: int) -> int:
        source = self._source(frame)
        return self.number(frame) - (0 if source is None else source["first_frame"])
