"""The split on which camera-controlled models are compared: RealEstate10K's test clips with their paths."""

from dataclasses import replace
from pathlib import Path

from worldreel.benchmark.splits.manifest import Entry, Split, manifest_text
from worldreel.benchmark.splits.selection import SplitRequest
from worldreel.errors import Faults, InputError
from worldreel.formats.finding import holds_geometry
from worldreel.formats.reading import open_geometry
from worldreel.formats.requested_paths import RequestedPath, read_requested_path, write_requested_path
from worldreel.media.clip import VIDEO_SUFFIXES, Clip
from worldreel.media.folders import clip_id
from worldreel.media.format import Window
from worldreel.plumbing.files import digest, is_litter
from worldreel.plumbing.ledger import Ledger
from worldreel.plumbing.progress import note, progress_bar
from worldreel.plumbing.text import some

NAME = "realestate10k"


def split_realestate10k(root: Path, out: Path, request: SplitRequest, stride: int) -> Split:
    """Write `realestate10k.csv` and `cameras/<id>.txt`, for at most `request.size` clips drawn at random."""
    poses, videos = _find(root, out)
    if lacking := sorted(poses.keys() - videos.keys()):
        note(f"{len(lacking)} of {len(poses)} pose files have no video, and are left out: {some(lacking)}")
    waiting = sorted(poses.keys() & videos.keys(), key=lambda clip: digest(request.seed, clip))
    chosen: dict[str, tuple[Window, RequestedPath]] = {}
    faults, short = Faults(), []
    with progress_bar("Reading clips", min(request.size, len(waiting))) as advance:
        while waiting and len(chosen) < request.size:
            clip = waiting.pop(0)
            with faults.collect():
                if (video := Clip.open(videos[clip])).stored.frames < request.format.frames:
                    short.append(clip)
                else:
                    chosen[clip] = _cut(video, poses[clip], request, stride)
                    advance()
    request.settle(faults)
    if short:
        note(
            f"{len(short)} clips have fewer than {request.format.frames} frames, "
            f"and are left out: {some(short)}"
        )
    if not chosen:
        raise InputError(
            f"{root}: has no usable clip; expected <id>.txt and a video or folder of frames <id>"
        )

    names, ledger = {clip: f"cameras/{clip}.txt" for clip in sorted(chosen)}, Ledger(out)
    ledger.require([f"{NAME}.csv", *names.values()])
    entries = {}
    for clip, name in names.items():
        window, path = chosen[clip]
        with ledger.writing(name) as file:
            write_requested_path(file, path, request.format.size, request.format.fps)
        entries[clip] = Entry(videos[clip].relative_to(root).as_posix(), window, cameras=out / name)
    ledger.write({f"{NAME}.csv": manifest_text(Split(NAME, entries), out)})
    return Split(NAME, entries)


def _find(root: Path, out: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """Return the pose files and the clips at any depth, by id. The training set is left out."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    texts: dict[str, Path] = {}
    others = {}
    for parent, folders, files in root.walk(follow_symlinks=True):
        for path in sorted(parent / name for name in (*folders, *files) if not is_litter(parent / name)):
            if path.suffix.lower() == ".txt" and holds_geometry(path):
                texts[clip_id(path.stem)] = path
            elif path.suffix.lower() in VIDEO_SUFFIXES or path.name in folders:
                others[clip_id(path.stem)] = path
        ours = (out / "cameras").resolve()
        folders[:] = [
            name for name in sorted(folders) if name != "train" and (parent / name).resolve() != ours
        ]
    return texts, others


def _cut(video: Clip, poses: Path, request: SplitRequest, stride: int) -> tuple[Window, RequestedPath]:
    """Take every `stride`-th frame from the first, or the widest whole step that a short clip allows."""
    stored = video.stored
    if (rows := open_geometry(poses).count) != stored.frames:
        raise InputError(
            f"{poses}: has {rows} poses, but {video.path} has {stored.frames} frames; "
            "cut the video to one frame a pose"
        )
    step = min(stride, (stored.frames - 1) // (request.format.frames - 1))
    window = replace(Window.fit(stored, request.format), step=step)
    return window, read_requested_path(poses, stored.frames, stored.size).through(window, stored.size)
