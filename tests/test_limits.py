"""Input past a stated limit is refused, by a process that has too little memory to hold it."""

import resource
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest

from tests.support.processes import COMMAND

MEMORY = 2**30


def hollow(path, size=16 * MEMORY):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def scoring(folder):
    return "score", folder, "--protocol", "lite", "--out", folder / "out"


def a_large_video(folder):
    (folder / "clip.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F8:1 C444\nFRAME\n")
    return scoring(folder)


def a_long_video(folder):
    (folder / "clip.y4m").write_bytes(b"YUV4MPEG2 W2 H2 F8:1 C420\n" + b"FRAME\n......" * 200_001)
    return scoring(folder)


def png_of(side, folder):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = b"IHDR" + struct.pack(">II5B", side, side, 16, 6, 0, 0, 0)
    (folder / "clip").mkdir()
    (folder / "clip/1.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT"))
    return scoring(folder)


def a_large_frame(folder):
    return png_of(12_000, folder)


def a_frame_that_pillow_refuses(folder):
    return png_of(50_000, folder)


def a_large_format(folder):
    return "split", "procedural", "--format", "2000x1080x1920@8", "--out", folder


def a_large_split(folder):
    return "split", "procedural", "--size", 10**12, "--out", folder


def bomb(path, *names):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, "")
            archive.getinfo(name).file_size = 16 * MEMORY
    return path


def a_scene_that_unpacks_large(folder):
    return "geometry", *[bomb(folder / "scene.npz", "frames.npy", "depth.npy")] * 2


def a_large_trajectory(folder):
    return "geometry", *[hollow(folder / "path.txt")] * 2


def a_large_suite(folder):
    return "run", hollow(folder / "suite.toml"), "--out", folder / "out"


def a_large_submission(folder):
    return "accept", hollow(folder / "team.zip"), "--into", "results/gate"


def a_submission_that_unpacks_large(folder):
    return "accept", bomb(folder / "team.zip", "clips.csv"), "--into", "results/gate"


def another_file_as_a_manifest(folder):
    return *scoring(folder), "--split", hollow(folder / "general.csv")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("case", "message"),
    [
        (a_large_video, "limit of 4320x7680"),
        (a_long_video, "limit of 200,000 frames"),
        (a_large_frame, "limit of 4320x7680"),
        (a_frame_that_pillow_refuses, "exceeds limit"),
        (a_large_format, "limit of 2,147,483,648 pixels"),
        (a_large_split, "limit of 100,000 clips"),
        (a_scene_that_unpacks_large, "limit of 8 GiB"),
        (a_large_trajectory, "limit of 64 MiB"),
        (a_large_suite, "limit of 4 MiB"),
        (a_large_submission, "limit of 4 GiB"),
        (a_submission_that_unpacks_large, "limit of 4 GiB"),
        (another_file_as_a_manifest, "expected a header"),
    ],
)
def test_it_is_refused_under_a_cap_on_memory(case, message, tmp_path, pytestconfig, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # Its buffers for each core would count.
    finished = subprocess.run(
        [*COMMAND, *map(str, case(tmp_path))],
        capture_output=True,
        text=True,
        cwd=pytestconfig.rootpath,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY)),
    )
    assert finished.returncode == 2 and message in finished.stderr, finished.stderr
    assert "Traceback" not in finished.stderr
