"""`worldreel demo` as a function: scenes, generators, scores."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from baselines.generator import Generation, Request
from baselines.registry import generator_named
from benchmark.results import Results
from benchmark.scoring.options import ScoreOptions
from benchmark.scoring.score import score
from benchmark.storage import check_destination
from metrics.protocols import Protocol
from worldreel.data.procedural.render import procedural_sample
from worldreel.data.sets.procedural import scene_seeds
from worldreel.errors import InputError
from worldreel.files import seed_from, write_text
from worldreel.media.format import Format
from worldreel.model.locations import NANO_NAME
from worldreel.progress import progress_bar
from worldreel.scene import geometry_frames

FORMAT = Format(17, 64, 96, 24.0)
METHODS = (
    NANO_NAME,
    "exact-labels",
    "noisy-depth",
    "reversed-path",
    "claimed-motion",
    "pan",
    "shuffled",
    "blurred",
)
_MARKER = ".worldreel-demo"


def demo(out: Path, clips: int = 16, methods: Sequence[str] = METHODS, format: Format = FORMAT) -> Results:
    check_destination(out)
    videos = out / "videos"
    if videos.exists() and not (videos / _MARKER).exists():
        raise InputError(
            f"{videos}: is not from an earlier demo and would be overwritten; choose another --out"
        )
    write_text(videos / _MARKER, "")

    requests = {}
    for seed in islice(scene_seeds(held_out=True), clips):
        sample = procedural_sample(seed, format, geometry_frames(format.frames))
        real = Generation(sample.video, sample.fps, sample.scene)
        real.save(videos / "reference", sample.clip)
        requests[sample.clip] = Request(sample.video[0], sample.caption, seed_from(sample.clip), format, real)
    with progress_bar("Generating", len(methods) * clips) as advance:
        for method in methods:
            for clip, generation in zip(
                requests, generator_named(method).generate_all(requests.values()), strict=True
            ):
                generation.save(videos / method, clip)
                advance()
    options = ScoreOptions(reference=videos / "reference", protocol=Protocol("lite"))
    return score([videos / method for method in methods], out, options)
