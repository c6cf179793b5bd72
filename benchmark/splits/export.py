"""Writing out a split's input images, prompts and reference clips, for those who generate elsewhere.

The result is a small data set of its own, with manifests that point into it.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from worldreel.benchmark.splits.manifest import Entry, Split, read_manifest, write_manifest
from worldreel.data.procedural.render import procedural_sample
from worldreel.data.sets.procedural import scene_seed
from worldreel.errors import Faults, InputError
from worldreel.media.clip import Clip
from worldreel.media.folders import find_clips
from worldreel.media.format import PAPER_FORMAT, Format, Window
from worldreel.media.images import write_image
from worldreel.media.video import write_video
from worldreel.plumbing.files import write_text
from worldreel.plumbing.parallel import DEFAULT_WORKERS, run_each
from worldreel.scene import geometry_frames

Source = Clip | int  # A number is a procedural scene's seed.


def export_splits(
    manifests: Sequence[Path],
    out: Path,
    root: Path | None = None,
    workers: int = DEFAULT_WORKERS,
    resume: bool = False,
) -> list[Split]:
    """Write `images/<id>.png`, `prompts/<id>.txt`, `reference/<id>.mp4` and `<split>.csv` under `out`.

    With `resume`, the clips that `out` holds are taken to be from these manifests.
    """
    splits = [read_manifest(path) for path in manifests]
    entries = merged_entries(splits)
    sources = find_sources(entries, root, workers)
    read = [*manifests, *(source.path for source in sources.values() if isinstance(source, Clip))]
    written = [*(out / f"{split.name}.csv" for split in splits), *(out / _video(clip) for clip in entries)]
    if lost := {path.resolve() for path in read} & {path.resolve() for path in written}:
        raise InputError(f"{min(lost)}: is an input, and would be overwritten; choose another --out")
    exported, faults = {}, Faults()
    for clip, job in run_each(
        lambda c: _export(c, entries[c], sources[c], out, resume), list(entries), workers, "Exporting"
    ):
        with faults.collect():
            exported[clip] = job.result()
    faults.raise_if_any()
    results = [Split(split.name, {clip: exported[clip] for clip in split.clips}) for split in splits]
    for split in results:
        write_manifest(out / f"{split.name}.csv", split)
    return results


def merged_entries(splits: Sequence[Split]) -> dict[str, Entry]:
    if len({split.name for split in splits}) < len(splits):
        raise InputError("two manifests have the same name; rename one, or export them to separate folders")
    entries: dict[str, Entry] = {}
    for split in splits:
        for clip, entry in split.clips.items():
            if entries.setdefault(clip, entry) != entry:
                raise InputError(
                    f"{split.name}: {clip} differs in another manifest; export them to separate folders"
                )
    return entries


def find_sources(
    entries: dict[str, Entry], root: Path | None, workers: int = DEFAULT_WORKERS
) -> dict[str, Source]:
    """Everything is checked before anything is written."""
    faults = Faults()
    by_id = any(not entry.video and scene_seed(clip) is None for clip, entry in entries.items())
    loose = find_clips(root, faults) if root and by_id else {}

    def find(clip: str) -> Source:
        entry = entries[clip]
        if not entry.video and clip not in loose and (seed := scene_seed(clip)) is not None:
            return seed
        if root is None:
            raise InputError("these splits are of videos; name the data set's folder with --root")
        if not entry.video and clip not in loose:
            raise InputError(f"{root}: has no clip named {clip}")
        opened = Clip.open(root / entry.video if entry.video else loose[clip])
        return opened.through(entry.window) if entry.window else opened

    sources = {}
    for clip, job in run_each(find, list(entries), workers, "Checking" if root else None):
        with faults.collect():
            sources[clip] = job.result()
    faults.sort()
    faults.raise_if_any()
    return sources


def _export(clip: str, entry: Entry, source: Source, out: Path, resume: bool) -> Entry:
    path, prompt, format = out / _video(clip), out / "prompts" / f"{clip}.txt", source_format(entry, source)
    if resume and prompt.exists():  # It is written last.
        entry = replace(entry, prompt=entry.prompt or prompt.read_text(encoding="utf-8").strip())
    else:
        if isinstance(source, Clip):
            first = next(source.first_frame().frames())
            write_video(path, source.frames(), format.fps, lossless=True)
        else:
            first, caption = _render(source, format, path)
            entry = replace(entry, prompt=entry.prompt or caption)
        write_image(out / "images" / f"{clip}.png", first)
        write_text(prompt, f"{entry.prompt}\n")
    return replace(entry, video=_video(clip), window=Window.fit(format, format))


def source_format(entry: Entry, source: Source) -> Format:
    if isinstance(source, Clip):
        return source.format
    return entry.window.format if entry.window else PAPER_FORMAT


def _render(seed: int, format: Format, path: Path) -> tuple[np.ndarray, str]:
    """Write a scene's clip with its exact labels beside it. Returns its first frame and caption."""
    sample = procedural_sample(seed, format, geometry_frames(format.frames))
    write_video(path, sample.video, format.fps, lossless=True)
    sample.scene.save(path.with_suffix(".npz"))
    return sample.video[0], sample.caption


def _video(clip: str) -> str:
    return f"reference/{clip}.mp4"
