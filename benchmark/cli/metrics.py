from typing import Literal

from worldreel.benchmark.cli.options import PluginFiles


def metrics(plugin: PluginFiles = None, format: Literal["terminal", "markdown"] = "terminal") -> None:
    """List the metrics, with what each means and needs."""
    from worldreel.benchmark.tables.metric_list import metric_list
    from worldreel.metrics.plugins import Plugins

    print(metric_list(Plugins.load(plugin or ()).metrics_for(()), format), end="")
