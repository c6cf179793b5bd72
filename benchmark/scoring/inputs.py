"""Finding and opening everything that a scoring run reads."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.splits.manifest import Entry, Split, read_manifest
from worldreel.errors import Faults, InputError
from worldreel.media.folders import clip_id, find_clips, find_images
from worldreel.media.samples import Samples, clips_named_by, match_samples
from worldreel.plumbing.parallel import SCORING_THREADS
from worldreel.plumbing.text import some

WHOLE_SPLIT = "all"


@dataclass(frozen=True)
class SplitFiles:
    """The files of one split. `reference` and `images` are by clip, and empty if not given."""

    split: Split
    methods: dict[str, Samples]
    reference: dict[str, Path]
    images: dict[str, Path]


def find_inputs(
    folders: Sequence[Path], options: ScoreOptions, faults: Faults, notes: list[str]
) -> list[SplitFiles]:
    names = [clip_id(Path(os.path.normpath(folder.absolute())).name) for folder in folders]
    faults += _repeated(names, "method folders")
    if not folders:
        faults.append("name at least one method folder")
    splits = []
    for path in options.splits:
        with faults.collect():
            splits.append(read_manifest(path))
    faults += _repeated([split.name for split in splits], "manifests")
    if options.splits:
        listed = {clip for split in splits for clip in split.clips}
        return [
            _files_of(split, dict(zip(names, folders, strict=True)), listed, options, faults, notes)
            for split in splits
        ]

    reference = find_clips(options.reference, faults) if options.reference else {}
    images = find_images(options.images, faults) if options.images else {}
    clips = set(reference or images)
    if not clips:
        found = [find_clips(folder, faults) for folder in folders]
        clips = clips.union(*map(clips_named_by, found))
    whole = Split(WHOLE_SPLIT, {clip: Entry() for clip in sorted(clips)})
    return [_files_of(whole, dict(zip(names, folders, strict=True)), clips, options, faults, notes)]


def _repeated(names: list[str], kind: str) -> list[str]:
    return [
        f"{count} {kind} are named {name!r}; rename them"
        for name, count in Counter(names).items()
        if count > 1
    ]


def _files_of(
    split: Split,
    folders: dict[str, Path],
    listed: set[str],
    options: ScoreOptions,
    faults: Faults,
    notes: list[str],
) -> SplitFiles:
    def place(folder: Path) -> Path:
        """Splits may share one folder, or each have a subfolder of its name."""
        return folder / split.name if options.splits and (folder / split.name).is_dir() else folder

    def require[Opened](
        found: dict[str, Opened], folder: Path, kind: str, excused: Collection[str] = ()
    ) -> dict[str, Opened]:
        lacking = [clip for clip in split.clips if clip not in found and clip not in excused]
        faults.extend(f"{folder}: no {kind} for clip {clip!r}" for clip in lacking)
        return {clip: found[clip] for clip in split.clips if clip in found}

    methods = {}
    for method, folder in folders.items():
        if files := find_clips(place(folder), faults):
            samples, strays = match_samples(files, listed)
            methods[method] = require(samples, place(folder), "video", options.failed.get(method, ()))
            if not options.splits:
                source = options.reference or options.images or "the other methods"
                faults.extend(
                    f"{path}: extra; it matches no clip of {source}, or repeats one" for path in strays
                )
            elif strays:
                notes.append(
                    f"{method}: left out, as no split lists them: {some(path.name for path in strays)}"
                )
    reference, images = {}, {}
    if options.reference and (found := _real_clips(split, place(options.reference), faults)):
        reference = require(found, place(options.reference), "real clip")
    if options.images and (found := find_images(place(options.images), faults)):
        images = require(found, place(options.images), "input image")
    return SplitFiles(split, methods, reference, images)


def _real_clips(split: Split, folder: Path, faults: Faults) -> dict[str, Path]:
    """From the data set's root by the manifest's paths, or else from a folder of clips by name."""
    in_root = {clip: folder / entry.video for clip, entry in split.clips.items() if entry.video}
    return {clip: path for clip, path in in_root.items() if path.exists()} or find_clips(folder, faults)


def open_all[Opened](
    paths: Iterable[Path], open_one: Callable[[Path], Opened], faults: Faults
) -> dict[Path, Opened]:
    """Hashing and demuxing release the interpreter, so files are opened side by side."""

    def attempt(path: Path) -> Opened | InputError:
        try:
            return open_one(path)
        except InputError as error:
            return error

    unique, opened = list(dict.fromkeys(paths)), {}
    with ThreadPoolExecutor(SCORING_THREADS) as pool:
        for path, outcome in zip(unique, pool.map(attempt, unique), strict=True):
            if isinstance(outcome, InputError):
                faults.extend(outcome.faults)
            else:
                opened[path] = outcome
    return opened
