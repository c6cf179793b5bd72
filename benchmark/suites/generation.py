"""Generating one method's clips. Each is stored under a key of all that it was made from."""

import json
import traceback
import uuid
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from worldreel.baselines.generator import Generation, Request
from worldreel.baselines.method import Method
from worldreel.benchmark.suites.costs import measured
from worldreel.benchmark.suites.data import Data
from worldreel.benchmark.suites.suite import Suite
from worldreel.benchmark.suites.working_folder import WorkingFolder
from worldreel.benchmark.workers.local import Workers, resident
from worldreel.errors import Faults, InputError, RunError, raise_if_disk_full
from worldreel.formats.requested_paths import read_requested_path
from worldreel.media.format import Format
from worldreel.media.images import read_image
from worldreel.plumbing.files import arrays_digest, atomic_folder, digest, seed_from, write_text
from worldreel.plumbing.ledger import Ledger
from worldreel.plumbing.progress import note, progress_bar
from worldreel.plumbing.text import some
from worldreel.scene import Scene

_VERSION = 1  # Count up with any change to what a built-in method makes of a request.
_STORED, _COST = "clip", "cost.json"


@dataclass(frozen=True)
class Task:
    name: str  # Of its file in the method's folder.
    clip: str
    sample: int
    seed: int
    prompt: str
    image: Path
    reference: Path
    cameras: Path | None
    stored: Path
    log: Path

    @property
    def video(self) -> Path:
        return self.stored / f"{_STORED}.mp4"

    @property
    def cost(self) -> dict[str, object]:
        return json.loads((self.stored / _COST).read_bytes())


@dataclass(frozen=True)
class Work:
    name: str
    method: Method
    key: str
    format: Format
    tasks: list[Task]
    folder: WorkingFolder | None
    renewals: Path  # Holds a new salt whenever the method changed although its key did not.

    @property
    def missing(self) -> list[Task]:
        return [task for task in self.tasks if not task.stored.exists()]


def plan_work(name: str, method: Method, data: Data, suite: Suite, out: Path) -> Work:
    folder = WorkingFolder(method.working_folder, out, Path(suite.source)) if method.working_folder else None
    key = digest(_VERSION, method.kind, method.choices(), method.content(), str(suite.format))
    key = digest(key, folder.digest()) if folder else key
    renewals = out / "generations" / f"renewals-{key[:24]}.txt"
    key = digest(key, renewals.read_text(encoding="utf-8")) if renewals.exists() else key
    tasks, faults, prompts, cameras = [], Faults(), data.prompts, data.cameras
    for clip, seeds in sorted(method.samples(prompts.keys()).items()):
        for sample, seed in seeds.items():
            file = clip if seeds.keys() == {0} else f"{clip}-{sample}"
            if file != clip and file in data.sources:
                faults.append(
                    f"{name}: a sample of {clip!r} would be named like the clip {file!r}; use one seed"
                )
            with faults.collect():
                clip_seed = seed_from(clip, seed)
                labels = [data.labels[clip]] if method.is_control and clip in data.labels else []
                stored = digest(
                    key, data.sources[clip], clip_seed, method.clip_content(clip, sample), *labels
                )
                places = out / "generations" / stored[:2] / stored[:24], out / "logs" / name / f"{file}.log"
                inputs = prompts[clip], data.image(clip), data.reference(clip), cameras[clip]
                tasks.append(Task(file, clip, sample, clip_seed, *inputs, *places))
    faults.raise_if_any()
    return Work(name, method, key, suite.format, tasks, folder, renewals)


def _generated(
    method: Method, key: str, format: Format, batch: list[Task]
) -> tuple[list[Generation], dict[str, float]]:
    """Return the batch's clips, and what each cost."""
    generator = resident(key, method.load)
    requests = [
        Request(
            read_image(task.image),
            task.prompt,
            task.seed,
            format,
            real=Generation.read(task.reference) if method.is_control else None,
            clip=task.clip,
            sample=task.sample,
            log=task.log,
            cameras=read_requested_path(task.cameras, format.frames, format.size) if task.cameras else None,
        )
        for task in batch
    ]
    with measured(len(batch)) as cost:
        return list(generator.generate_all(requests)), cost


def _generate(method: Method, key: str, format: Format, batch: list[Task]) -> None:
    generations, cost = _generated(method, key, format, batch)
    for task, generation in zip(batch, generations, strict=True):
        if not task.stored.exists():
            with atomic_folder(task.stored) as folder:
                # Without loss, so that no codec has a part in the scores.
                generation.fitted(format).save(folder, _STORED, lossless=True)
                record = {"generated_as": str(generation.format), **(cost if method.is_timed else {})}
                write_text(folder / _COST, json.dumps(record))


def _comes_out_as_stored(method: Method, key: str, format: Format, task: Task) -> bool:
    def content(generation: Generation) -> str:
        scene = Scene.checked("the scene", generation.scene.arrays).arrays if generation.scene else {}
        # Poses are made rigid again at each reading, which can change their last bits.
        return arrays_digest(
            {"video": generation.video} | {name: part.astype(np.float32) for name, part in scene.items()}
        )

    (again,), _ = _generated(method, key, format, [task])
    return content(again.fitted(format)) == content(Generation.read(task.video))


def has_changed_unseen(work: Work, workers: Workers) -> bool:
    """Generate one stored clip again. If it differs, retire them all, so that a new plan lacks them."""
    stored = [task for task in work.tasks if task.stored.exists()]
    if not (stored and work.method.reads_unseen_files):
        return False
    job = partial(_comes_out_as_stored, work.method, work.key, work.format)
    ((task, outcome),) = workers.map(job, stored[:1])
    if isinstance(outcome, Exception):
        raise RunError(
            f"{work.name}: its stored clips cannot be confirmed, "
            f"as {task.name} now fails: {_logged(task, outcome)}"
        )
    if not outcome:
        write_text(work.renewals, uuid.uuid4().hex)
        note(
            f"{work.name}: {task.name} no longer comes out as it is stored, so all its clips are generated "
            "again. If the model is not deterministic, list its files in `reads` to reuse its clips."
        )
    return not outcome


def generate_missing(work: Work, workers: Workers, retries: int) -> dict[Task, str]:
    """Returns why each clip that is still missing failed."""
    size, missing, reasons = work.method.batch(work.format), set(work.missing), {}
    if not missing:
        return {}
    # Batches do not depend on what is done already, since a clip's last bits depend on its batch.
    batches = [work.tasks[start : start + size] for start in range(0, len(work.tasks), size)]
    batches = [batch for batch in batches if missing.intersection(batch)]
    job = partial(_generate, work.method, work.key, work.format)
    with progress_bar(work.name, len(work.tasks), len(work.tasks) - len(missing)) as advance:
        for _ in range(1 + max(retries, size > 1)):
            for batch, error in workers.map(job, batches):
                raise_if_disk_full(error)
                for task in missing.intersection(batch):
                    if task.stored.exists():
                        missing.remove(task)
                        advance()
                    elif error:
                        reasons[task] = _logged(task, error)
            batches = [[task] for task in work.tasks if task in missing]
    return {task: reasons[task] for task in work.tasks if task in missing}


def _logged(task: Task, error: Exception) -> str:
    task.log.parent.mkdir(parents=True, exist_ok=True)
    with task.log.open("a", encoding="utf-8") as log:
        traceback.print_exception(error, file=log)
    reason = str(error) if isinstance(error, InputError | RunError) else repr(error)
    return reason if str(task.log) in reason else f"{reason}; its log is {task.log}"


def link_clips(folder: Path, tasks: list[Task]) -> None:
    """Make `folder` hold these clips as `score` reads them, beside whatever the user keeps there."""
    ledger = Ledger(folder)
    files = {
        f"{task.name}{stored.suffix}": stored for task in tasks for stored in task.stored.glob(f"{_STORED}.*")
    }
    stale = {
        name
        for name, stored in files.items()
        if not ((folder / name).exists() and stored.samefile(folder / name))
    }
    if taken := ledger.in_the_way(stale):
        note(f"{folder} is not updated, since it holds files that are not worldreel's: {some(taken)}.")
        return
    for name in stale:
        with ledger.writing(name) as partial:
            try:
                partial.hardlink_to(files[name])
            except OSError:  # Some file systems have no hard links.
                files[name].copy(partial)
    ledger.remove_all_but(files, ["*.mp4", "*.npz"])
