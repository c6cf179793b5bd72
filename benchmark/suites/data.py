"""A suite's splits: drawn once, then exported as images, prompts and reference clips."""

from dataclasses import dataclass, replace
from pathlib import Path

from worldreel.benchmark.splits.export import (
    declared_for_export,
    export_splits,
    find_sources,
    labels_of,
    merged_entries,
    source_format,
)
from worldreel.benchmark.splits.manifest import Split, read_manifest
from worldreel.benchmark.splits.selection import Selection, SplitRequest
from worldreel.benchmark.suites.suite import Suite
from worldreel.data.procedural.render import VERSION
from worldreel.errors import InputError
from worldreel.formats.reading import geometry_digest
from worldreel.media.clip import Clip
from worldreel.plumbing.files import atomic_folder, digest, folder_digest


@dataclass(frozen=True)
class Data:
    folder: Path
    splits: list[Split]
    sources: dict[str, str]  # By clip, a digest of what it was cut or rendered from, alike on all machines.
    labels: dict[str, str]  # By clip, a digest of the geometry beside it.

    @property
    def prompts(self) -> dict[str, str]:
        return {clip: entry.prompt for split in self.splits for clip, entry in split.clips.items()}

    @property
    def cameras(self) -> dict[str, Path | None]:
        return {clip: entry.cameras for split in self.splits for clip, entry in split.clips.items()}

    @property
    def manifests(self) -> list[Path]:
        return [self.folder / f"{split.name}.csv" for split in self.splits]

    @property
    def is_exported(self) -> bool:
        return all(path.exists() for path in self.manifests)

    def image(self, clip: str) -> Path:
        return self.folder / "images" / f"{clip}.png"

    def reference(self, clip: str) -> Path:
        return self.folder / "reference" / f"{clip}.mp4"


def manifests_of(suite: Suite, out: Path) -> list[Path]:
    """Where they are, or will be once drawn."""
    splits = suite.settings.splits
    if splits.manifests:
        return splits.manifests
    read: object = VERSION
    if splits.source == "spatialvid" and splits.root:
        read = (
            folder_digest(splits.root / "data"),
            sorted(path.name for path in splits.root.glob("annotations/*")),
        )
    elif splits.root:
        read = folder_digest(splits.root), suite.settings.annotator
    folder = out / "splits" / digest(splits.source, splits.size, splits.seed, str(suite.format), read)[:12]
    return [folder / f"{name}.csv" for name in ([splits.only] if splits.only else ["general", "complex"])]


def _draw(suite: Suite) -> Selection:
    splits = suite.settings.splits
    request = SplitRequest(splits.size, splits.seed, suite.format)
    if splits.root is None:
        from worldreel.benchmark.splits.procedural import split_procedural

        return split_procedural(request)
    if splits.source == "spatialvid":
        from worldreel.benchmark.splits.spatialvid import split_spatialvid
        from worldreel.data.sets.spatialvid.metadata import Metadata

        return split_spatialvid(Metadata(splits.root), request)
    from worldreel.benchmark.splits.videos import split_videos
    from worldreel.data.sets.videos import geometry_named

    return split_videos(splits.root, geometry_named(suite.settings.annotator or "bundle"), request)


def describe_data(suite: Suite, out: Path) -> Data:
    """Of splits that are drawn. Nothing is written."""
    splits = [read_manifest(path) for path in manifests_of(suite, out)]
    entries = merged_entries(splits)
    found = find_sources(entries, suite.settings.splits.root)
    sources, labels, declared = {}, {}, declared_for_export(suite.settings.splits.conventions)
    for clip, source in found.items():
        if not (format := source_format(entries[clip], source)).is_like(suite.format):
            raise InputError(
                f"{suite.source}: format: the split's clip {clip!r} is {format}, not {suite.format}"
            )
        pixels = source.pixel_key if isinstance(source, Clip) else (VERSION, source)
        path = entries[clip].cameras
        request = [geometry_digest(path, declared["cameras"]), str(declared["cameras"])] if path else []
        sources[clip] = digest(pixels, str(suite.format), entries[clip].prompt, *request)
        if geometry := labels_of(source, declared["reference"]):
            labels[clip] = geometry.key(geometry.frames)
    key = digest(sources, {split.name: list(split.clips) for split in splits}, *filter(None, [labels]))
    data = Data(out / "data" / key[:12], splits, sources, labels)
    # A procedural scene's caption is known only after the export.
    return replace(data, splits=list(map(read_manifest, data.manifests))) if data.is_exported else data


def prepare_data(suite: Suite, out: Path) -> Data:
    manifests = manifests_of(suite, out)
    if not manifests[0].exists():
        selection = _draw(suite)
        with atomic_folder(manifests[0].parent) as partial:
            selection.write(partial)
    data = describe_data(suite, out)
    if data.is_exported:
        return data
    return replace(
        data,
        splits=export_splits(
            manifests,
            data.folder,
            suite.settings.splits.root,
            resume=True,
            conventions=suite.settings.splits.conventions,
        ),
    )
