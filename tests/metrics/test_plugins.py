"""A user's metric or annotator is one function, and gets all that a built-in one gets."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import worldreel
from tests.support.footage import write_clips
from tests.support.outside import controls, write_suite
from tests.support.sliding import sliding_clips, values, write_sliding
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Format

BRIGHTNESS = """import worldreel
@worldreel.metric(higher_is_better=True, heading="<b>50% & more", margin=1)
def brightness(video):
    "Mean pixel value."
    return video.mean() - 200
"""


@pytest.fixture
def score(score_motion):
    def run(*arguments, source=BRIGHTNESS, out="out"):
        Path("mine.py").write_text(source)
        return score_motion(*arguments, "--plugin", "mine.py", metrics="brightness", out=out)

    return run


def value(out="out"):
    return worldreel.load_results(Path(out)).summary["value"].item()


def test_five_lines_reach_the_tables_the_site_and_the_gate_which_need_them_no_more(score, cli):
    clips = sliding_clips(2, 4)
    score(write_clips(Path("old"), clips), out="base")
    score(write_clips(Path("new"), {name: video // 2 for name, video in clips.items()}))
    assert "Mean pixel value." in cli("metrics", "--plugin", "mine.py")[1]
    Path("mine.py").unlink()
    assert value("base") == pytest.approx(np.mean(list(clips.values())) - 200)
    assert r"\textless{}b\textgreater{}50\% \& more $\uparrow$" in cli("table", "out", "--format", "latex")[1]
    assert "<b>" not in cli("table", "out", "--format", "markdown")[1]
    assert (
        cli("report", "out", "--out", "site")[0] == 0
        and "&lt;b&gt;50%" in Path("site/index.html").read_text()
    )
    assert [cli("check", new, "--against", "base")[0] for new in ("base", "out")] == [0, 1]


def test_values_are_cached_until_the_plugin_or_a_module_of_it_is_edited(score, cli, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source = BRIGHTNESS.replace("return video.mean() - 200", "import helper; return helper.LEVEL")
    Path("helper.py").write_text("LEVEL = 1")
    score(write_sliding(Path("ours"), 2), source=source, out="base")
    assert "3 in the cache, 0 to score" in score("ours", source=source)[2]
    Path("helper.py").write_text("LEVEL = 2")
    del sys.modules["helper"]
    assert score("ours", source=source)[0] == 0 and value() == 2
    assert score("ours", source=f"{source[:-1]} + 1")[0] == 0 and value() == 3
    assert cli("check", "out", "--against", "base")[0] == 2
    del sys.modules["helper"]


def test_a_function_of_the_running_program_follows_the_values_that_it_reads():
    def with_gain(gain):
        @worldreel.metric(higher_is_better=None)
        def length(prompt, fps):
            return gain * len(prompt) * fps

        results = worldreel.score(
            {"a": sliding_clips(2, 1)}, metrics=["length"], prompts={"c0": "dog"}, fps=2
        )
        return values(results)["a", "length"]

    assert [with_gain(1), with_gain(10)] == [6, 60]


@pytest.mark.parametrize(
    ("body", "message"), [("1 / 0", "ZeroDivisionError"), ("float('nan')", "NaN"), ("None", "TypeError")]
)
def test_a_plugin_that_fails_is_named_with_the_clip(body, message, score):
    code, _, err = score(
        write_sliding(Path("ours"), 2), source=BRIGHTNESS.replace("video.mean() - 200", body)
    )
    assert code == 2 and "ours/c1.mp4: the plug-in metric brightness" in err and message in err


def test_a_suite_and_an_entry_point_bring_plugins(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(BRIGHTNESS)
    Path("site/offer-1.dist-info").mkdir(parents=True)
    Path("site/offer-1.dist-info/METADATA").write_text("Name: offer\nVersion: 1")
    Path("site/offer-1.dist-info/entry_points.txt").write_text("[worldreel.metrics]\noffered = offer:offered")
    Path("site/offer.py").write_text(BRIGHTNESS.replace("brightness", "offered"))
    monkeypatch.syspath_prepend(tmp_path / "site")
    suite = write_suite(Path("suite.toml"), controls("pan"), 2, metrics=["brightness", "offered"])
    suite.write_text(f"plugins = {json.dumps(['mine.py'])}\n{suite.read_text()}")
    assert cli("run", suite, "--out", "out")[0] == 0
    assert len(set(values(worldreel.load_results(Path("out"))).values())) == 1
    assert list(worldreel.load_results(Path("out")).summary["metric"]) == ["offered", "brightness"]


def test_an_annotator(score_motion):
    sample = procedural_sample(1000, Format(9, 48, 72, 8), np.arange(0, 9, 4))
    sample.scene.save(write_clips(Path("ours"), {"a": sample.video}) / "a.npz")
    Path("mine.py").write_text(
        "import numpy, worldreel\n@worldreel.annotator\n"
        "def flat(video, frames): return {'depth': numpy.ones((len(frames), *video.shape[1:3]))}"
    )
    assert (
        score_motion("ours", "--plugin", "mine.py", "--annotator", "flat", metrics="depth_log_rmse")[0] == 0
    )
    depth = sample.scene.depth
    assert value() == pytest.approx(np.sqrt(np.mean(np.log(depth / np.median(depth)) ** 2)), rel=1e-4)
