"""Generating one method's clips. Each is stored under a key of all that it was made from."""

import json
import os
import shutil
import traceback
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from worldreel.baselines.generator import Generation, Request
from worldreel.baselines.method import Method
from worldreel.benchmark.suites.costs import measured
from worldreel.benchmark.suites.data import Data
from worldreel.benchmark.workers.local import Workers, resident
from worldreel.errors import Faults, InputError, RunError, raise_if_disk_full
from worldreel.media.format import Format
from worldreel.media.images import read_image
from worldreel.plumbing.files import atomic_folder, digest, seed_from, write_text
from worldreel.plumbing.progress import progress_bar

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
    stored: Path
    log: Path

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

    @property
    def missing(self) -> list[Task]:
        return [task for task in self.tasks if not task.stored.exists()]


def plan_work(name: str, method: Method, data: Data, format: Format, out: Path) -> Work:
    key = digest(_VERSION, method.kind, method.choices(), method.content(), str(format))
    tasks, faults = [], Faults()
    for clip, prompt in sorted(data.prompts.items()):
        for sample, seed in enumerate(method.seeds):
            file = clip if len(method.seeds) == 1 else f"{clip}-{sample}"
            if file != clip and file in data.sources:
                faults.append(
                    f"{name}: a sample of {clip!r} would be named like the clip {file!r}; use one seed"
                )
            with faults.collect():
                own_seed = seed_from(clip, seed)
                own = digest(key, data.sources[clip], own_seed, method.clip_content(clip, sample))
                places = out / "generations" / own[:2] / own[:24], out / "logs" / name / f"{file}.log"
                inputs = prompt, data.image(clip), data.reference(clip)
                tasks.append(Task(file, clip, sample, own_seed, *inputs, *places))
    faults.raise_if_any()
    return Work(name, method, key, format, tasks)


def _generate(method: Method, key: str, format: Format, batch: list[Task]) -> None:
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
        )
        for task in batch
    ]
    with measured(len(batch)) as cost:
        generations = list(generator.generate_all(requests))
    for task, generation in zip(batch, generations, strict=True):
        if not task.stored.exists():
            with atomic_folder(task.stored) as folder:
                # Without loss, so that no codec has a part in the scores.
                generation.fitted(format).save(folder, _STORED, lossless=True)
                record = {"generated_as": str(generation.format), **(cost if method.is_timed else {})}
                write_text(folder / _COST, json.dumps(record))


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


def link_clips(work: Work, folder: Path, leave_out: set[str]) -> None:
    """Make `folder` the method's folder, as `score` reads it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for task in work.tasks:
        for stored in () if task.clip in leave_out else task.stored.glob(f"{_STORED}.*"):
            target = folder / f"{task.name}{stored.suffix}"
            try:
                os.link(stored, target)
            except OSError:  # Some file systems have no hard links.
                shutil.copyfile(stored, target)
