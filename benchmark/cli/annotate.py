from pathlib import Path
from typing import Annotated

from typer import Option

from worldreel.benchmark.cli.options import MethodFolders, PluginFiles, Scheduler, WorkerCount


def annotate(
    methods: MethodFolders,
    out: Annotated[Path, Option(help="Folder for the scenes and annotations.csv.")],
    annotator: Annotated[str, Option(help="bundle, colmap, vipe, or a plug-in.")] = "bundle",
    every: Annotated[int, Option(min=1, help="Annotate every Nth frame.")] = 4,
    plugin: PluginFiles = None,
    workers: WorkerCount = 1,
    scheduler: Scheduler = None,
) -> None:
    """Recover cameras and depth from videos, and print how many clips were solved."""
    from worldreel.benchmark.annotating import annotate_folders
    from worldreel.benchmark.workers.choose import workers_for
    from worldreel.metrics.plugins import Plugins

    chosen = Plugins.load(plugin or ()).annotator_named(annotator)
    with workers_for(workers, scheduler) as pool:
        table = annotate_folders(methods, out, chosen, every, pool)
    for method, solved in table.groupby("method", sort=False)["solved"]:
        print(f"{method}: {solved.sum()} of {len(solved)} clips solved")
