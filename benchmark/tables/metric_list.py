"""The list of all metrics, for `worldreel metrics` and for the manual."""

import textwrap
from collections.abc import Iterable
from typing import get_args

from worldreel.benchmark.tables.layout import ARROWS
from worldreel.benchmark.tables.markdown import escape, pipe_table
from worldreel.metrics.catalog import DEFINITIONS
from worldreel.metrics.protocols import Protocol, ProtocolName
from worldreel.metrics.recipe import Definition, Input

_NEEDS: dict[Input, str] = {
    "reference": "real clips",
    "image": "input images",
    "prompt": "prompts",
    "cameras": "requested paths",
    "scene": "the method's scenes",
    "labelled_scene": "the method's scenes",
    "annotation": "an annotator",
    "solution": "an annotator",
    "labels": "the real clips' labels",
}


def _facts(definition: Definition) -> dict[str, str]:
    metric = definition.metric
    recipes = {
        name: recipe for name in get_args(ProtocolName) if (recipe := definition.recipe(Protocol(name)))
    }
    inputs = set().union(*(recipe.inputs for recipe in recipes.values()))
    return {
        "needs": ", ".join(need for name, need in _NEEDS.items() if name in inputs) or "the video",
        "protocol": ", ".join(recipes),
        "margin": str(metric.default_margin),
        "failed clip": "" if metric.worst is None else f"{metric.worst:.3g}",
    }


def _meaning(definition: Definition) -> str:
    metric = definition.metric
    return metric.meaning + f" In {metric.unit}." * bool(metric.unit)


def metric_list(plugins: Iterable[Definition] = (), format: str = "terminal") -> str:
    definitions = [*DEFINITIONS, *plugins]
    if format == "markdown":
        headings = ["Metric", "Meaning", *map(str.capitalize, _facts(definitions[0]))]
        rows = [
            [
                f"`{entry.metric.name}` {ARROWS[entry.metric.better]}".strip(),
                *map(escape, (_meaning(entry), *_facts(entry).values())),
            ]
            for entry in definitions
        ]
        return pipe_table([headings, *rows], ["---"] * len(headings)) + "\n"
    lines = []
    for entry in definitions:
        direction = f"{entry.metric.better} is better" if entry.metric.better else "not ranked"
        facts = "; ".join(f"{name}: {text}" for name, text in _facts(entry).items() if text)
        lines.append(f"{entry.metric.name} ({direction})")
        lines += [
            textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    ")
            for text in (_meaning(entry), facts)
            if text
        ]
    return "\n".join(lines) + "\n"
