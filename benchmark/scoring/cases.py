"""The unit of scoring: one generated video, with all that it is compared to, in one format."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from worldreel.benchmark.scoring.inputs import SplitInputs
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.videos import Video
from worldreel.errors import Faults, InputError
from worldreel.formats.clip_geometry import ClipGeometry
from worldreel.media.clip import Clip
from worldreel.media.format import DEFAULT_FPS, Format, Window
from worldreel.metrics.recipe import Input, SceneSource
from worldreel.metrics.vbench import motion_stride
from worldreel.plumbing.text import some

_FEWEST_SPREAD_FRAMES = 9


@dataclass(frozen=True)
class Case:
    split: str
    method: str
    clip: str
    sample: int
    generated: Video
    real: Video | None = None
    image: Clip | None = None  # The input image, if it was given apart from the real clip.
    prompt: str = ""
    cameras: Path | None = None  # The requested path that its manifest names.
    focal: float | None = None  # The requested one, in frame widths.
    request_digest: str = ""  # Of the requested path, as it was given.
    geometry: ClipGeometry | None = None  # The method's own, once it is checked.
    scenes: Mapping[Input, SceneSource] = field(default_factory=dict)

    @property
    def video(self) -> Clip:
        return self.generated.clip

    @cached_property
    def clips(self) -> dict[Input, Clip]:
        clips: dict[Input, Clip] = {"video": self.video}
        if self.real:
            clips |= {"reference": self.real.clip, "image": self.real.clip.first_frame()}
        return clips | {"image": self.image} if self.image else clips

    @cached_property
    def inputs(self) -> dict[Input, Clip | SceneSource | str]:
        return {**self.clips, **self.scenes, "prompt": self.prompt}

    def with_scenes(self, scenes: Mapping[Input, SceneSource]) -> Case:
        return replace(self, scenes={**self.scenes, **scenes})

    def as_real(self) -> Case:
        """Return the case with its real clip in the place of the generated one."""
        assert self.real
        return replace(self, generated=self.real, scenes={})


def cases_of(
    inputs: SplitInputs, clip: str, options: ScoreOptions, faults: Faults, notes: list[str]
) -> list[Case]:
    """Return every method's samples of one clip. They must be alike, and the real clip is fitted to them."""
    videos = {
        (method, sample): video
        for method, clips in inputs.methods.items()
        for sample, video in sorted(clips.get(clip, {}).items())
    }
    real, image, entry = inputs.reference.get(clip), inputs.images.get(clip), inputs.split.clips[clip]
    if real and options.reference_fps:
        real = replace(real, clip=real.clip.at_rate(options.reference_fps))
    known = [video.clip.stored for video in videos.values() if video.clip.has_rate]
    known += [real.clip.format] if real and (real.clip.has_rate or options.reference_fps) else []
    known += [entry.window.format] if entry.window else []
    timed, fitted = {}, {}
    for key, video in videos.items():
        with faults.collect():
            timed[key] = (
                video.clip.at_rate(options.fps) if options.fps else _with_rate(video.clip, known, notes)
            )
            fitted[key] = timed[key].fitted(options.fit, options.spread) if options.fit else timed[key]
    if not fitted:
        return []
    with faults.collect():
        format = _one_format(clip, {video.format: method for (method, _), video in fitted.items()})
        if (
            len({motion_stride(video.format.fps) for video in fitted.values()}) > 1
        ):  # One rate has one stride.
            format = replace(format, fps=max(video.format.fps for video in fitted.values()))
            fitted = {key: video.at_rate(format.fps) for key, video in fitted.items()}
        if real:
            rates = {video.stored.frames: video.stored.fps for video in timed.values()}
            real = replace(real, clip=_fit_real(real.clip, entry.window, format, rates, options, notes))
        first = image.clip if image else None
        first = first.first_frame() if first and first.format.frames > 1 else first
        return [
            Case(
                inputs.split.name,
                method,
                clip,
                sample,
                replace(videos[method, sample], clip=video),
                real,
                first,
                entry.prompt,
                entry.cameras,
            )
            for (method, sample), video in fitted.items()
        ]
    return []


def _with_rate(video: Clip, known: list[Format], notes: list[str]) -> Clip:
    """Frames without a rate play at that of a video of the same clip and length, if there is one."""
    if video.has_rate:
        return video
    fps = next((format.fps for format in known if format.frames == video.stored.frames), DEFAULT_FPS)
    kind = "Folders of frames" if video.images else "Arrays"
    notes.append(
        f"{kind} are taken to play at {fps:.5g} fps; {'--fps' if video.images else 'fps='} sets another rate."
    )
    return video.at_rate(fps)


def _one_format(clip: str, formats: Mapping[Format, str]) -> Format:
    """Return the format that all have, or raise InputError with the options that give them one."""
    first = next(iter(formats))
    if all(format.is_like(first) for format in formats):
        return first
    fps = min(format.fps for format in formats)
    smallest = min(formats, key=lambda format: format.height * format.width)
    from_start = Format(
        min(int((format.frames - 1) * fps / format.fps) + 1 for format in formats), *smallest.size, fps
    )
    # A whole number of frames for each step keeps every clip's speed even.
    even = math.gcd(*(format.frames - 1 for format in formats)) + 1
    frames = even if even >= _FEWEST_SPREAD_FRAMES else min(format.frames for format in formats)
    listed = ", ".join(f"{method} has {format}" for format, method in formats.items())
    raise InputError(
        f"clip {clip!r} differs in length, size or frame rate: {listed}. Fit all to one format: "
        f"for the whole of each clip, --spread --fit {replace(from_start, frames=frames)} "
        f"or, for the start of each, --fit {from_start}"
    )


def _fit_real(
    real: Clip,
    window: Window | None,
    format: Format,
    rates: Mapping[int, float],
    options: ScoreOptions,
    notes: list[str],
) -> Clip:
    """`rates` are those of the generated clips, by their length before any fitting."""
    if real.window and real.format.is_like(format):  # It was cut when it was first scored.
        return real
    if window and not real.stored.is_like(window.format):  # An exported clip is already cut.
        if not format.is_like(window.format):
            raise InputError(
                f"{real.path}: its split fixes {window.format}, but the generated clips are {format}"
            )
        return real.through(window)
    if not (real.has_rate or options.reference_fps or window or options.spread):
        if real.stored.frames not in rates:
            raise InputError(
                f"{real.path}: has {real.stored.frames} frames and no frame rate, and the generated clips "
                f"have {some(rates)}; say how fast the real frames play with --reference-fps"
            )
        real = real.at_rate(rates[real.stored.frames])
    if not real.stored.is_like(format):
        frames = (
            "spread over their whole length" if options.spread else "from their first frame, nearest in time"
        )
        notes.append(f"Real clips are fitted to {format}: {frames}, centre crop.")
    return real.fitted(format, options.spread)
