"""The unit of scoring: one generated video, with all that it is compared to, in one format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from worldreel.benchmark.scoring.inputs import SplitFiles
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.errors import Faults, InputError
from worldreel.media.clip import Clip
from worldreel.media.format import DEFAULT_FPS, Format, Window
from worldreel.metrics.recipe import Input, SceneSource


@dataclass(frozen=True)
class Case:
    split: str
    method: str
    clip: str
    sample: int
    clips: dict[Input, Clip]
    scenes: dict[Input, SceneSource] = field(default_factory=dict)

    @property
    def video(self) -> Clip:
        return self.clips["video"]

    @property
    def inputs(self) -> Mapping[Input, Clip | SceneSource]:
        return {**self.clips, **self.scenes}


def cases_of(
    files: SplitFiles,
    clip: str,
    opened: Mapping[Path, Clip],
    options: ScoreOptions,
    faults: Faults,
    notes: list[str],
) -> list[Case]:
    """Every method's samples of one clip. They must be alike, and the real clip is fitted to them."""
    videos = {
        (method, number): opened[path]
        for method, samples in files.methods.items()
        for number, path in sorted(samples.get(clip, {}).items())
        if path in opened
    }
    real = opened.get(files.reference[clip]) if clip in files.reference else None
    window = files.split.clips[clip].window
    known = [video.stored for video in (*videos.values(), real) if video and not video.images]
    known += [window.format] if window else []
    fitted = {}
    for key, video in videos.items():
        with faults.collect():
            timed = video.at_rate(options.fps) if options.fps else _with_rate(video, known, notes)
            fitted[key] = timed.fitted(options.fit) if options.fit else timed
    if not fitted:
        return []

    formats = {video.format: method for (method, _), video in reversed(fitted.items())}
    format = next(iter(fitted.values())).format
    if not all(other.is_like(format) for other in formats):
        listed = ", ".join(f"{method} has {other}" for other, method in formats.items())
        faults.append(
            f"clip {clip!r} differs in length, size or frame rate: {listed}. "
            f"Fit all to one format, such as --fit {_common_format(list(formats))}"
        )
        return []
    shared: dict[Input, Clip] = {}
    if real:
        with faults.collect():
            real = real.at_rate(options.fps or format.fps) if real.images and not window else real
            shared["reference"] = _fit_real(real, window, format, notes)
            shared["image"] = shared["reference"].first_frame()
    if clip in files.images and files.images[clip] in opened:
        shared["image"] = opened[files.images[clip]]
    return [
        Case(files.split.name, key[0], clip, key[1], {"video": video, **shared})
        for key, video in fitted.items()
    ]


def _with_rate(video: Clip, known: list[Format], notes: list[str]) -> Clip:
    """A folder of frames plays at the rate of a video of the same clip and length, if there is one."""
    if not video.images:
        return video
    fps = next((format.fps for format in known if format.frames == video.stored.frames), DEFAULT_FPS)
    notes.append(f"Folders of frames are taken to play at {fps:.5g} fps; --fps sets another rate.")
    return video.at_rate(fps)


def _fit_real(real: Clip, window: Window | None, format: Format, notes: list[str]) -> Clip:
    if window and not real.stored.is_like(window.format):  # An exported clip is already cut.
        if not format.is_like(window.format):
            raise InputError(
                f"{real.path}: its split fixes {window.format}, but the generated clips are {format}"
            )
        return real.through(window)
    if not real.stored.is_like(format):
        notes.append(
            f"Real clips are fitted to {format}: from their first frame, nearest in time, centre crop."
        )
    return real.fitted(format)


def _common_format(formats: list[Format]) -> Format:
    fps = min(format.fps for format in formats)
    frames = min(int((format.frames - 1) * fps / format.fps) + 1 for format in formats)
    smallest = min(formats, key=lambda format: format.height * format.width)
    return Format(frames, smallest.height, smallest.width, fps)
