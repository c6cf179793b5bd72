"""Our reader, on files from ViPE's own writer. Run by `tox -e vipe`, which fetches ViPE's source archive."""

import importlib
import os
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch

from tests.worldreel.formats.vipe_output import random_path
from worldreel.errors import InputError
from worldreel.formats.vipe import read_vipe, read_vipe_instances, vipe_frames, vipe_names

# ViPE's CUDA extension, its settings and its drawing code. None of them touches the files that we read.
UNUSED = ("vipe_ext", "vipe.config", "vipe.utils.geometry", "vipe.utils.visualization")
CAMERAS = random_path(4)
DEPTH = np.random.default_rng(0).uniform(0.5, 50, (4, 20, 28)).astype(np.float32)
DEPTH[:, -1, :4] = 0, -1, np.nan, 1000
INSTANCES = np.zeros((4, 20, 28), np.uint8)
INSTANCES[:, 8:12, 5:9], INSTANCES[:, :3] = 1, 2


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    (archive,) = Path(os.environ["WORLDREEL_VIPE_SOURCE"]).glob("nvidia_vipe-*.tar.gz")
    folder = tmp_path_factory.mktemp("source")
    with tarfile.open(archive) as source:
        source.extractall(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(next(folder.iterdir()))
        for name in UNUSED:
            patch.setitem(sys.modules, name, MagicMock())
        io, streams = map(importlib.import_module, ("vipe.utils.io", "vipe.streams.base"))

    def frame(index, **changes):
        parts = {
            # ViPE's own pose class needs the extension to give this matrix.
            "pose": SimpleNamespace(matrix=lambda: torch.tensor(CAMERAS[index], dtype=torch.float32)),
            "camera_type": io.CameraType.PINHOLE,
            "intrinsics": torch.tensor([30.0 + index, 31, 14, 10]),
            "metric_depth": torch.tensor(DEPTH[index]),
            "instance": torch.tensor(INSTANCES[index]),
            "instance_phrases": {0: "background", 1: "person", 2: streams.VideoFrame.SKY_PROMPT},
        }
        return streams.VideoFrame(raw_frame_idx=index, rgb=torch.zeros(20, 28, 3), **parts | changes)

    def write(out, changes=lambda index, camera_types: {}):
        class Stream(streams.VideoStream):
            def __iter__(self):
                return (frame(index, **changes(index, io.CameraType)) for index in range(len(CAMERAS)))

            def fps(self):
                return 8

        io.save_artifacts(io.ArtifactPath(out, "dog.v2"), Stream())

    return write


def test_every_part_is_read_as_vipe_wrote_it(write, tmp_path):
    write(tmp_path)
    scene = read_vipe(tmp_path, "dog.v2")
    assert vipe_names(tmp_path) == ["dog.v2"] and scene.frames.tolist() == [0, 1, 2, 3]
    np.testing.assert_allclose(scene.camera_to_world, np.linalg.inv(CAMERAS[0]) @ CAMERAS, atol=1e-5)
    np.testing.assert_array_equal(scene.intrinsics[3], [[33, 0, 14], [0, 31, 10], [0, 0, 1]])
    known = DEPTH.astype(np.float16).astype(np.float32)
    known[:, :3] = known[:, -1, :4] = np.nan
    np.testing.assert_array_equal(scene.depth, known)
    np.testing.assert_array_equal(scene.dynamic_mask, INSTANCES == 1)
    np.testing.assert_array_equal(read_vipe_instances(tmp_path, "dog.v2"), INSTANCES % 2)


def test_a_frame_without_a_camera_keeps_the_others_in_place(write, tmp_path):
    write(tmp_path, lambda index, _: {"pose": None} if index == 1 else {})
    assert vipe_frames(tmp_path, "dog.v2").tolist() == [0, 2, 3]
    scene = read_vipe(tmp_path, "dog.v2", [2, 3])
    np.testing.assert_allclose(scene.camera_to_world[1], np.linalg.inv(CAMERAS[2]) @ CAMERAS[3], atol=1e-5)
    np.testing.assert_allclose(scene.depth[:, 5], DEPTH[2:, 5], rtol=1e-3)


def test_a_run_without_masks_keeps_its_sky(write, tmp_path):
    write(tmp_path, lambda *_: {"instance": None, "instance_phrases": None})
    scene = read_vipe(tmp_path, "dog.v2")
    assert scene.dynamic_mask is None
    np.testing.assert_allclose(scene.depth[:, 0], DEPTH[:, 0], rtol=1e-3)


def test_a_fisheye_camera_is_refused(write, tmp_path):
    write(
        tmp_path,
        lambda _, types: {"camera_type": types.MEI, "intrinsics": torch.tensor([30.0, 31, 14, 10, 1])},
    )
    with pytest.raises(InputError, match="the camera is MEI"):
        read_vipe(tmp_path, "dog.v2")
