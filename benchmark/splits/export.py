"""Writing out a split's input images, prompts and reference clips, for those who generate elsewhere.

The result is a small data set of its own, with manifests that point into it.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from worldreel.benchmark.declarations import check_against_videos, scoped
from worldreel.benchmark.splits.manifest import Entry, Split, manifest_text, read_manifest
from worldreel.data.procedural.render import procedural_sample
from worldreel.data.sets.procedural import scene_seed
from worldreel.errors import Faults, InputError
from worldreel.formats.clip_geometry import ClipGeometry
from worldreel.formats.conventions import Conventions, parse_declarations
from worldreel.formats.requested_paths import read_requested_path, write_requested_path
from worldreel.formats.videos import find_videos, geometry_beside, open_video
from worldreel.media.clip import Clip
from worldreel.media.format import PAPER_FORMAT, Format, Window
from worldreel.media.images import write_image
from worldreel.media.video import write_video
from worldreel.plumbing.ledger import Ledger
from worldreel.plumbing.parallel import DEFAULT_WORKERS, run_each
from worldreel.scene import geometry_frames

Source = Clip | int  # A number is a procedural scene's seed.


def export_splits(
    manifests: Sequence[Path],
    out: Path,
    root: Path | None = None,
    workers: int = DEFAULT_WORKERS,
    resume: bool = False,
    conventions: Sequence[str] = (),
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
    ledger, declared = Ledger(out), declared_for_export(conventions)
    labels = [labels_of(source, declared["reference"]) for source in sources.values()]
    check_against_videos("the real clips", list(filter(None, labels)), "reference")
    if not resume:
        ledger.require(
            [
                *(f"{split.name}.csv" for split in splits),
                *(name for clip in entries for name in _files(clip, entries[clip], sources[clip]).values()),
            ]
        )
    exported, faults = {}, Faults()
    for clip, job in run_each(
        lambda c: _export(c, entries[c], sources[c], ledger, resume, declared),
        list(entries),
        workers,
        "Exporting",
    ):
        with faults.collect():
            exported[clip] = job.result()
    faults.raise_if_any()
    results = [Split(split.name, {clip: exported[clip] for clip in split.clips}) for split in splits]
    ledger.write({f"{split.name}.csv": manifest_text(split, out) for split in results})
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
    loose = find_videos(root, faults) if root and by_id else {}

    def find(clip: str) -> Source:
        entry = entries[clip]
        if not entry.video and clip not in loose and (seed := scene_seed(clip)) is not None:
            return seed
        if root is None:
            raise InputError("these splits are of videos; name the data set's folder with --root")
        if not entry.video and clip not in loose:
            raise InputError(f"{root}: has no clip named {clip}")
        opened = open_video(root / entry.video if entry.video else loose[clip])
        return opened.through(entry.window) if entry.window else opened

    sources = {}
    for clip, job in run_each(find, list(entries), workers, "Checking" if root else None):
        with faults.collect():
            sources[clip] = job.result()
    faults.sort()
    faults.raise_if_any()
    return sources


def declared_for_export(conventions: Sequence[str]) -> dict[str, Conventions]:
    return parse_declarations(conventions, ["reference", "cameras"], ["reference"])


def labels_of(source: Source, conventions: Conventions) -> ClipGeometry | None:
    """Return the geometry beside a real clip."""
    found = geometry_beside(source.path) if isinstance(source, Clip) else None
    return ClipGeometry(found, source, conventions) if found and isinstance(source, Clip) else None


def _files(clip: str, entry: Entry, source: Source) -> dict[str, str]:
    """Return the names of the files that a clip gets."""
    names = {"video": _video(clip), "image": f"images/{clip}.png", "prompt": f"prompts/{clip}.txt"}
    if not isinstance(source, Clip) or geometry_beside(source.path):
        names["labels"] = f"reference/{clip}.npz"
    return names | {"cameras": f"cameras/{clip}.txt"} if entry.cameras else names


def _export(
    clip: str, entry: Entry, source: Source, out: Ledger, resume: bool, declared: dict[str, Conventions]
) -> Entry:
    names, format = _files(clip, entry, source), source_format(entry, source)
    if resume and (prompt := out.folder / names["prompt"]).exists():  # It is written last.
        entry = replace(entry, prompt=entry.prompt or prompt.read_text(encoding="utf-8").strip())
    else:
        if isinstance(source, Clip):
            first, frames = next(source.first_frame().frames()), source.frames()
            labels = labels_of(source, declared["reference"])
            scene = labels.load(labels.frames) if labels and labels.frames else None
        else:
            sample = procedural_sample(source, format, geometry_frames(format.frames))
            first, frames, scene = sample.video[0], iter(sample.video), sample.scene
            entry = replace(entry, prompt=entry.prompt or sample.caption)
        if scene:
            with out.writing(names["labels"]) as partial:
                scene.save(partial)
        if entry.cameras:
            with scoped("cameras"), out.writing(names["cameras"]) as partial:
                path = read_requested_path(entry.cameras, format.frames, format.size, declared["cameras"])
                write_requested_path(partial, path, format.size, format.fps)
        with out.writing(names["video"]) as partial:
            write_video(partial, frames, format.fps, lossless=True)
        with out.writing(names["image"]) as partial:
            write_image(partial, first)
        out.write({names["prompt"]: f"{entry.prompt}\n"})
    cameras = out.folder / names["cameras"] if entry.cameras else None
    return replace(entry, video=names["video"], window=Window.fit(format, format), cameras=cameras)


def source_format(entry: Entry, source: Source) -> Format:
    if isinstance(source, Clip):
        return source.format
    return entry.window.format if entry.window else PAPER_FORMAT


def _video(clip: str) -> str:
    return f"reference/{clip}.mp4"
