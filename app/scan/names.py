"""What a reader calls the frames of a scan: their numbers, their own titles and their files."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from app.report.origin import short_names
from app.scan.reading.result import FileInSet
from app.scan.reading.titles import Titles

Column = Callable[[int], str | int]  # from a frame to its entry


@dataclass(frozen=True)
class FrameNames:
    """Names frames. Each is given by one number, in which the test frames follow the others.

    Attributes:
        training_frames: Their number.
        sources: The files of the training frames.
        test_sources: Those of the test frames, or None without a test set.
        titles: Of all frames, or None for graphs without positions.
    """

    training_frames: int
    sources: Sequence[FileInSet]
    test_sources: Sequence[FileInSet] | None
    titles: Titles | None

    def is_test(self, frame: int) -> bool:
        return frame >= self.training_frames

    def number(self, frame: int) -> int:
        """The frame's number within its own set."""
        if self.is_test(frame):
            return frame - self.training_frames
        return frame

    def short(self, frame: int) -> str:
        """A name such as `frame 3` or `test frame 5`."""
        if self.is_test(frame):
            return f"test frame {self.number(frame)}"
        return f"frame {frame}"

    def label(self, frame: int) -> str:
        """A name such as `test frame 5 (mp-149, in test.xyz)`."""
        details = [detail for detail in (self.title(frame), self._whereabouts(frame)) if detail]
        if not details:
            return self.short(frame)
        return f"{self.short(frame)} ({', '.join(details)})"

    def title(self, frame: int) -> str:
        """The title that the frame's file gives it, or an empty string."""
        if self.titles is None:
            return ""
        return self.titles[frame]

    def file(self, frame: int) -> str:
        """The short name of the frame's file, or an empty string for a structure in memory."""
        source = self._source(frame)
        if source is None:
            return ""
        return self._file_names[source["path"]]

    def columns(self, prefix: str, frames: Sequence[int]) -> dict[str, Column]:
        """The columns that identify these frames in a list, by their headings.

        Args:
            prefix: What goes before each heading, such as "test ".
            frames: A column that would say nothing about them is left out.
        """
        has_test_frames = any(self.is_test(frame) for frame in frames)
        has_training_frames = not all(self.is_test(frame) for frame in frames)
        in_several_test_files = has_test_frames and len(self._test_sources) > 1
        in_several_training_files = has_training_frames and len(self.sources) > 1

        columns: dict[str, Column] = {f"{prefix}frame": self.number}
        if has_test_frames and not prefix:
            columns["set"] = self._set
        if self.titles is not None and self.titles.size[list(frames)].any():
            columns[f"{prefix}title"] = self.title
        if in_several_test_files or in_several_training_files:
            columns[f"{prefix}file"] = self.file
            columns[f"{prefix}frame in its file"] = self._place_in_file
        return columns

    @property
    def _test_sources(self) -> Sequence[FileInSet]:
        return self.test_sources or []

    @cached_property
    def _file_names(self) -> dict[str, str]:
        return short_names(source["path"] for source in [*self.sources, *self._test_sources])

    def _whereabouts(self, frame: int) -> str:
        """Where to find the frame, if its number does not say so already."""
        file = ""
        if len(self._file_names) > 1:
            file = self.file(frame)
        place = self._place_in_file(frame)
        if place != self.number(frame):
            return f"frame {place} of {file}"
        if file:
            return f"in {file}"
        return ""

    def _set(self, frame: int) -> str:
        return "test" if self.is_test(frame) else "training"

    def _source(self, frame: int) -> FileInSet | None:
        sources = self.sources
        if self.is_test(frame):
            sources = self._test_sources
        begun = bisect_right(sources, self.number(frame), key=lambda source: source["first_frame"])
        if not begun:
            return None
        return sources[begun - 1]

    def _place_in_file(self, frame: int) -> int:
        source = self._source(frame)
        if source is None:
            return self.number(frame)
        return self.number(frame) - source["first_frame"]
