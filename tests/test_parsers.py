"""Whatever is done to a file, its reader gives a sound value or names the fault."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.records import made_up
from worldreel.benchmark.results.storage import load_results, save_results
from worldreel.benchmark.splits.manifest import read_manifest
from worldreel.benchmark.tables.render import render
from worldreel.errors import InputError
from worldreel.formats.reading import read_scene
from worldreel.media.format import Format
from worldreel.training.config import load_config

MANIFEST = (
    "clip,video,start,step,crop_top,crop_left,crop_height,crop_width,frames,height,width,fps,camera_motion,prompt\n"
    'a,v/a.mp4,0,3.75,0,40,720,1080,49,480,720,8,0.5,"A dog, running"\n'
    "b,v/b.mp4,9,3,0,0,720,1080,49,480,720,8,0.25,Rain\n"
)
PIECES = st.sampled_from([*b"\0\n\r\t ,;\"'#.-=[]{}09e\xff"]).map(
    lambda byte: bytes([byte])
) | st.sampled_from([b"", b"nan", b"1e999", b"9" * 400, b"null", "٣".encode(), b"\xef\xbb\xbf"])


def manifest_is_sound(path):
    return all(
        clip and (not entry.window or np.isfinite(entry.window.step))
        for clip, entry in read_manifest(path).clips.items()
    )


def trajectory_is_sound(path):
    return np.allclose(np.linalg.det(read_scene(path).camera_to_world[:, :3, :3]), 1)


def mutated(data, content):
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        content = content[:at] + data.draw(PIECES) + content[at + data.draw(st.integers(0, 4)) :]
    return content


@pytest.mark.parametrize(
    ("name", "text", "is_sound"),
    [
        ("split.csv", MANIFEST, manifest_is_sound),
        ("tum.txt", "# t\n1.0 0 0 0 0 0 0 1\n1.5 0.1 0 0.2 0 0.6 0 0.8\n", trajectory_is_sound),
        ("kitti.txt", "1 0 0 0 0 1 0 0 0 0 1 0\n0 -1 0 2.5 1 0 0 0 0 0 1 1\n", trajectory_is_sound),
        (
            "format.txt",
            "49x480x720@29.97",
            lambda path: 0 < Format.parse(path.read_text("latin-1")).fps < 1e30,
        ),
        (
            "train.toml",
            'preset = "nano"\ndata = [{ procedural = 4 }]\njoint.steps = 5\n',
            lambda path: load_config(path).joint.steps,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
@settings(max_examples=200)
@given(data=st.data())
def test_text_files(name, text, is_sound, data, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(mutated(data, text.encode()))
    try:
        assert is_sound(path)
    except InputError as error:
        assert name in str(error) or name == "format.txt"


@settings(max_examples=100)
@given(data=st.data())
def test_a_results_folder(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzzed")
    save_results(made_up({"a": 0.8, "b": 0.7}, ["general"], size=2), folder)
    path = folder / data.draw(st.sampled_from(["run.json", "clips.csv"]))
    path.write_bytes(mutated(data, path.read_bytes()))
    try:
        assert "Scores are from" in render(load_results(folder), "markdown")
    except InputError as error:
        assert "fuzzed" in str(error)
