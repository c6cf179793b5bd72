"""One board for each split and protocol: the rows that may be ranked together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.column import Column
from worldreel.benchmark.results.media import IMAGE, Media, load_media
from worldreel.benchmark.results.merging import differences, load_all, merge
from worldreel.benchmark.results.storage import FEATURES
from worldreel.errors import InputError
from worldreel.plumbing.settings import choices_hint


@dataclass(frozen=True)
class Board:
    number: int
    split: str
    results: Results
    against: str | None  # The method from which differences are drawn.
    media: dict[tuple[str, str], Media]  # By method and clip.
    features: dict[str, Path]  # By file name.

    @property
    def page(self) -> str:
        return f"board-{self.number}.html" if self.number else "index.html"

    @property
    def clips(self) -> list[str]:
        return [] if self.results.run.quoted else self.results.run.splits[self.split].clips

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {metric: column for (_, metric), column in self.results.columns.items()}

    @cached_property
    def methods(self) -> list[str]:
        """Controls last."""
        run = self.results.run
        return sorted(run.splits[self.split].methods, key=lambda method: method in run.controls)

    @property
    def contenders(self) -> list[str]:
        """All but the controls, unless there is nothing else."""
        return [method for method in self.methods if method not in self.results.run.controls] or self.methods


def load_boards(folders: Sequence[Path], against: str | None = None) -> list[Board]:
    groups: list[list[tuple[Path, Results]]] = []
    for folder, results in load_all(folders):
        fitting = (
            group for group in groups if not any(differences(other.run, results.run) for _, other in group)
        )
        if (group := next(fitting, None)) is None:
            groups.append(group := [])
        group.append((folder, results))
    methods = [method for group in groups for _, results in group for method in results.methods]
    if against and against not in methods:
        raise InputError(f"these results have no method {against!r}; {choices_hint(against, methods)}")

    boards: list[Board] = []
    for group in sorted(groups, key=lambda members: members[0][1].run.quoted is not None):
        merged, renamed = merge(group, lambda folder: folder.resolve().name)  # A site shows no path.
        features = {path.name: path for folder, _ in group for path in (folder / FEATURES).glob("*.npz")}
        media = {
            (video.split, names.get(video.method, video.method), video.clip): video
            for (folder, _), names in zip(group, renamed, strict=True)
            for video in sorted(load_media(folder), key=lambda video: -video.sample)
            if video.method != IMAGE
        }
        choices = [against, *(view.against for view in merged.run.tables.values())]
        for split, record in merged.run.splits.items():
            chosen = next((choice for choice in choices if choice in record.methods), None)
            here = {(method, clip): video for (name, method, clip), video in media.items() if name == split}
            boards.append(Board(len(boards), split, merged.on_split(split), chosen, here, features))
    return boards
