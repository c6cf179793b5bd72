"""What `worldreel run` would do, and why. Nothing is written to OUT, and nothing is downloaded."""

from collections import defaultdict
from pathlib import Path

from worldreel.baselines.builtin import Trained
from worldreel.baselines.method import Method
from worldreel.benchmark.suites.data import Data, describe_data, manifests_of
from worldreel.benchmark.suites.generation import plan_work
from worldreel.benchmark.suites.needs import suite_needs
from worldreel.benchmark.suites.suite import Suite
from worldreel.benchmark.suites.training import training_plan
from worldreel.training.jobs import Job, TrainingPlan, checkpoints_in


def dry_run(suite: Suite, out: Path) -> str:
    out = out.absolute()
    plans = {
        name: training_plan(method, out)
        for name, method in suite.methods.items()
        if isinstance(method, Trained)
    }
    has_data = all(need.present for need in suite.settings.splits.needs())
    data = describe_data(suite, out) if has_data and manifests_of(suite, out)[0].exists() else None
    sections = {
        "Needs": [f"{need.state:9}{need.what}" for need in suite_needs(suite)],
        "Splits": [_splits(suite, data)],
        "Training": _training(plans),
        "Generation": [
            f"{name}: {_generation(suite, name, method, plans.get(name), data, out)}"
            for name, method in suite.methods.items()
        ],
        "Scores": [
            f"the {suite.settings.protocol} protocol, on each clip whose features are not in the cache"
        ],
        "Tables": list(suite.settings.tables) or ["all"],
    }
    return "".join(
        f"{title}\n" + "".join(f"  {line}\n" for line in lines) for title, lines in sections.items() if lines
    )


def _splits(suite: Suite, data: Data | None) -> str:
    if data is None:
        return f"{suite.settings.splits.source}: to draw and export, as none like it is stored"
    sizes = ", ".join(f"{split.name} ({len(split.clips)} clips)" for split in data.splits)
    return f"{sizes}: " + ("done" if data.is_exported else "to export")


def _training(plans: dict[str, TrainingPlan]) -> list[str]:
    jobs: dict[str, Job] = {}
    users = defaultdict(list)
    for name, plan in plans.items():
        for job in plan.jobs.values():
            jobs[job.key] = job
            users[job.key].append(name)
    lines = []
    for key, job in jobs.items():
        reached = max(checkpoints_in(job.folder), default=0)
        state = f"resume at step {reached:,}" if reached else "to train, as no checkpoint has its key"
        state = "done" if job.result.exists() else state
        lines.append(f"{job.folder.name}, {job.stage.steps:,} steps, for {', '.join(users[key])}: {state}")
    waiting = sum(not job.result.exists() for job in jobs.values())
    return [*lines, f"{waiting} of {len(jobs)} jobs to run"] if jobs else []


def _generation(
    suite: Suite, name: str, method: Method, plan: TrainingPlan | None, data: Data | None, out: Path
) -> str:
    if isinstance(method, Trained) and plan:
        if not plan.model.exists():
            return "all clips, as its model is not trained yet"
        method = method.as_model(plan.model)
    if not all(need.present for need in method.needs()):
        return "all clips that are not stored, once what it needs is here"
    if data is None:
        return "all clips that are not stored, once the splits are drawn"
    work = plan_work(name, method, data, suite, out)
    if not (missing := len(work.missing)):
        return (
            f"done, {len(work.tasks)} clips"
            + ", if one of them comes out the same again" * method.reads_unseen_files
        )
    if missing < len(work.tasks):
        return f"{missing} of {len(work.tasks)} clips, which are new, failed or were not reached"
    if (out / "videos" / name).exists():
        return f"all {missing} clips, as its settings, weights or inputs have changed"
    return f"all {missing} clips, as it is new"
