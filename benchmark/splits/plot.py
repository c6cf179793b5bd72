"""The plot of both splits' motion, against that of all candidates."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from worldreel.benchmark.splits.manifest import Entry, Split

_GREY, _BLUE, _ORANGE = "#b0b0b0", "#0072b2", "#d55e00"


def plot_motion(candidates: Mapping[str, Entry], general: Split, complex: Split) -> bytes:
    """Return the plot as a PNG file."""
    figure = Figure((10, 4.2), layout="constrained")
    parts, totals = figure.subplots(1, 2)
    everything = _motions(candidates)
    bins = np.histogram_bin_edges(everything.sum(axis=0), int(np.clip(2 * len(candidates) ** 0.5, 8, 40)))
    parts.scatter(*everything, s=6, color=_GREY, linewidths=0, label=f"all candidates ({len(candidates):,})")
    for split, colour, marker in (general, _BLUE, "o"), (complex, _ORANGE, "D"):
        motions, label = _motions(split.clips), f"{split.name} ({len(split.clips):,})"
        area = np.clip(1000 / len(split.clips), 10, 50)
        parts.scatter(
            *motions, area, marker=marker, facecolors="none", edgecolors=colour, linewidths=0.8, label=label
        )
        totals.hist(motions.sum(axis=0), bins.tolist(), color=colour, alpha=0.55)
    parts.set(xlabel="Camera motion", ylabel="Object motion")
    totals.set(xlabel="3D motion (camera + objects)", ylabel="Clips")
    totals.yaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in parts, totals:
        axes.spines[["top", "right"]].set_visible(False)
    formulas = ", ".join(sorted({entry.motion.formula for entry in candidates.values() if entry.motion}))
    shared = len(general.clips.keys() & complex.clips.keys())
    figure.suptitle(f"Motion over the evaluated window ({formulas}); clips in both splits: {shared}")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(file := io.BytesIO(), format="png", dpi=130)
    return file.getvalue()


def _motions(clips: Mapping[str, Entry]) -> np.ndarray:
    """(2, N): the camera's part, and the objects'."""
    return np.array([(e.motion.camera, e.motion.objects or 0) for e in clips.values() if e.motion]).T
