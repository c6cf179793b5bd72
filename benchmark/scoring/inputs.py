"""All that a scoring run reads, by split and clip, and finding it in folders or in their like in memory."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.videos import Video, Videos
from worldreel.benchmark.splits.manifest import Entry, Split, read_manifest
from worldreel.errors import Faults, InputError
from worldreel.formats.videos import find_videos, geometry_beside
from worldreel.media.folders import clip_id, find_images
from worldreel.media.samples import clips_named_by, lost_samples, match_samples
from worldreel.plumbing.files import is_litter
from worldreel.plumbing.parallel import open_all
from worldreel.plumbing.text import some

WHOLE_SPLIT = "all"
_SHARED_HINT = "--shared scores only the clips that all have"
_Found = Mapping[str, Path | Video]  # By name. A path is not opened yet.


@dataclass(frozen=True)
class SplitInputs:
    """The videos of one split. `reference` and `images` are by clip, and empty if not given."""

    split: Split
    methods: dict[str, dict[str, dict[int, Video]]]  # By method, clip and sample.
    reference: dict[str, Video] = field(default_factory=dict)
    images: dict[str, Video] = field(default_factory=dict)


@dataclass(frozen=True)
class Inputs:
    splits: list[SplitInputs]
    faults: tuple[str, ...] = ()  # Planning reports these together with its own.
    notes: tuple[str, ...] = ()


def named_folders(folders: Sequence[Path]) -> dict[str, Path]:
    """Name each method after its folder."""
    names = [clip_id(Path(os.path.normpath(folder.absolute())).name) for folder in folders]
    Faults(_repeated(names, "method folders")).raise_if_any()
    return dict(zip(names, folders, strict=True))


def _repeated(names: list[str], kind: str) -> list[str]:
    return [
        f"{count} {kind} are named {name!r}; rename them"
        for name, count in Counter(names).items()
        if count > 1
    ]


def find_inputs(methods: Mapping[str, Videos], options: ScoreOptions) -> Inputs:
    if not methods:
        raise InputError("name at least one method folder")
    search, manifests = _Search(methods, options), []
    for path in options.splits:
        with search.faults.collect():
            manifests.append(read_manifest(path))
    search.faults += _repeated([split.name for split in manifests], "manifests")
    listed = {clip for split in manifests for clip in split.clips}
    splits = (
        [search.inputs_of(split, listed) for split in manifests]
        if options.splits
        else [search.inputs_of(None)]
    )
    if strays := options.prompts.keys() - {clip for inputs in splits for clip in inputs.split.clips}:
        search.notes.append(f"These prompts are of no clip that is scored: {some(sorted(strays))}.")
    return Inputs(splits, tuple(search.faults), tuple(search.notes))


class _Search:
    def __init__(self, methods: Mapping[str, Videos], options: ScoreOptions) -> None:
        self.methods, self.options, self.faults = methods, options, Faults()
        self.notes: list[str] = []

    def inputs_of(self, manifest: Split | None, listed: Collection[str] = ()) -> SplitInputs:
        """Match the videos to a manifest's clips, or else to those of the real clips, images or methods."""
        places = {method: _within(videos, manifest) for method, videos in self.methods.items()}
        found = {method: self._clips(videos) for method, videos in places.items()}
        real_place, image_place = (
            _within(videos, manifest) for videos in (self.options.reference or {}, self.options.images or {})
        )
        reference = self._real_clips(real_place, manifest)
        images = find_images(image_place, self.faults) if isinstance(image_place, Path) else image_place
        known = listed or set(reference or images)
        if not listed and (self.options.shared or not known):
            unknown = (match_samples(videos, known)[1] for videos in found.values())
            known = set(known).union(*map(clips_named_by, unknown))
        split = manifest or Split(WHOLE_SPLIT, {clip: Entry() for clip in sorted(known)})

        # By holder: what it lacks of the split's clips, each with its fault.
        lacks: dict[str, dict[str, str]] = {}
        samples = {}
        for method in filter(found.get, found):
            place = places[method] if isinstance(places[method], Path) else method
            samples[method] = self._samples(method, found[method], known, split)
            lacks[method] = {
                clip: f"{place}: no video for clip {clip!r}"
                for clip in split.clips
                if clip not in samples[method]
            }
            lost = lost_samples(samples[method])
            if 2 * len(lost) < len(samples[method]):
                lacks[method] |= {
                    clip: f"{place}: no {some(names)}, a sample that most clips have"
                    for clip, names in lost.items()
                }
            elif lost:
                self.notes.append(f"{method}: these clips have fewer samples than others: {some(lost)}.")
        for kind, source, videos in (
            ("real clip", real_place, reference),
            ("input image", image_place, images),
        ):
            place = source if isinstance(source, Path) else f"the {kind}s"
            lacks[f"the {kind}s"] = {
                clip: f"{place}: no {kind} for clip {clip!r}"
                for clip in split.clips
                if videos and clip not in videos
            }
        split = self._without_lacking(split, lacks)
        return self._opened(split, samples, reference, images)

    def _clips(self, videos: Videos) -> _Found:
        if not isinstance(videos, Path):
            return videos
        found = find_videos(videos, self.faults)
        scenes = {path for path in videos.glob("*.npz", case_sensitive=False) if not is_litter(path)}
        if unnamed := {path for path in scenes if clip_id(path.stem) not in found}:  # Such as MegaSaM's.
            unnamed -= {geometry_beside(video) for video in found.values()}
        if strays := found and sorted(path.name for path in unnamed):
            self.notes.append(f"{videos.name}: not read, as no video has their names: {some(strays)}")
        return found

    def _real_clips(self, videos: Videos, manifest: Split | None) -> _Found:
        """Find them in the data set's root by the manifest's paths, or else by name."""
        if manifest and isinstance(videos, Path):
            in_root = {clip: videos / entry.video for clip, entry in manifest.clips.items() if entry.video}
            if present := {clip: path for clip, path in in_root.items() if path.exists()}:
                return present
        return self._clips(videos)

    def _samples(
        self, method: str, found: _Found, known: Collection[str], split: Split
    ) -> dict[str, dict[int, Path | Video]]:
        samples, strays = match_samples(found, known)
        places = [video if isinstance(video := found[name], Path) else video.clip.path for name in strays]
        if not self.options.splits:
            source = (
                "the real clips"
                if self.options.reference
                else "the images"
                if self.options.images
                else "the other methods"
            )
            self.faults += [
                f"{place}: extra; it matches no clip of {source}, or repeats one ({_SHARED_HINT})"
                for place in places
            ]
        elif strays:
            self.notes.append(
                f"{method}: left out, as no split lists them: {some(place.name for place in places)}"
            )
        return {clip: samples[clip] for clip in split.clips if clip in samples}

    def _without_lacking(self, split: Split, lacks: dict[str, dict[str, str]]) -> Split:
        lacking = {clip for clips in lacks.values() for clip in clips}
        if lacking and not self.options.shared:
            self.faults += [
                f"{fault} ({_SHARED_HINT})" for clips in lacks.values() for fault in clips.values()
            ]
        elif lacking:
            causes = "; ".join(f"{holder}: no {some(clips)}" for holder, clips in lacks.items() if clips)
            self.notes.append(
                f"Left out of the split {split.name!r}, as not all have them: "
                f"{len(lacking)} of {len(split.clips)} clips ({causes})."
            )
            self.faults += [f"no clip of the split {split.name!r} is shared ({causes})"] * (
                len(lacking) == len(split.clips)
            )
            split = Split(
                split.name, {clip: entry for clip, entry in split.clips.items() if clip not in lacking}
            )
        prompts = self.options.prompts
        return Split(
            split.name,
            {
                clip: replace(entry, prompt=prompts.get(clip, entry.prompt))
                for clip, entry in split.clips.items()
            },
        )

    def _opened(
        self,
        split: Split,
        samples: dict[str, dict[str, dict[int, Path | Video]]],
        reference: _Found,
        images: _Found,
    ) -> SplitInputs:
        def of_split[Value](by_clip: Mapping[str, Value]) -> dict[str, Value]:
            return {clip: by_clip[clip] for clip in split.clips if clip in by_clip}

        groups: list[Mapping[Any, Path | Video]] = [
            videos for clips in samples.values() for videos in of_split(clips).values()
        ]
        wanted = [
            video for videos in (*groups, of_split(reference), of_split(images)) for video in videos.values()
        ]
        opened = open_all(
            wanted, lambda video: Video.open(video) if isinstance(video, Path) else video, self.faults
        )

        def sound[Key](videos: Mapping[Key, Path | Video]) -> dict[Key, Video]:
            return {key: opened[video] for key, video in videos.items() if video in opened}

        methods = {
            method: {clip: sound(videos) for clip, videos in of_split(clips).items()}
            for method, clips in samples.items()
        }
        return SplitInputs(split, methods, sound(of_split(reference)), sound(of_split(images)))


def _within(videos: Videos, manifest: Split | None) -> Videos:
    """Splits may share one folder, or each have a subfolder of its name."""
    if manifest and isinstance(videos, Path) and (videos / manifest.name).is_dir():
        return videos / manifest.name
    return videos
