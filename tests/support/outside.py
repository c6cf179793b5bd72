"""Stand-ins for models that are not part of worldreel."""

import json
import sys
from pathlib import Path

import numpy as np

from worldreel.baselines.controls import Pan
from worldreel.data.procedural.render import procedural_sample
from worldreel.scene.cameras import back_project

# It slides the image, and knows nothing of worldreel. A file named after a seed spoils that clip.
_SCRIPT = """
import os, pathlib, signal, sys, time
import av, numpy, PIL.Image
image, video, seed, frames, fps, prompt = sys.argv[1:]
print("prompt:", prompt)
with open("calls.txt", "a") as calls:
    print(seed, file=calls)
if os.path.exists(f"fail-{seed}") or os.path.exists("fail-all"):
    sys.exit("out of luck")
if os.path.exists("hang"):
    time.sleep(60)
for name in (f"once-{seed}", f"kill-{seed}"):
    if os.path.exists(name):
        os.remove(name)
        if name.startswith("kill"):
            os.kill(os.getppid(), signal.SIGKILL)
        sys.exit("try again")
still = numpy.array(PIL.Image.open(image))
with av.open(video, "w") as file:
    stream = file.add_stream("libx264rgb", int(fps), {"crf": "0"})
    stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *still.shape[:2], "rgb24"
    for number in range(int(frames)):
        frame = numpy.roll(still, (int(seed) % 29 * (number > 0), 2 * number), (0, 1))
        file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
    file.mux(stream.encode())
"""

# 4DNeX's options and files. The pickle names a class that only its checkout has.
_INFERENCE = """
import argparse, pickle, numpy
from core.dataclass import Pointmap
parser = argparse.ArgumentParser()
for name in "prompt image out sft_path type mode lora_path lora_rank".split():
    parser.add_argument("--" + name, required=True)
options = parser.parse_args()
assert len(open(options.prompt).readlines()) == len(open(options.image).readlines()) == 1
with numpy.load("answer.npz") as answer, open(options.out + "/00000.pkl", "wb") as file:
    output = Pointmap()
    output.rgb, output.pcd = answer["rgb"], answer["pcd"]
    pickle.dump(output, file)
"""


class Slider(Pan):
    """What another package would offer."""


def command_method(folder):
    (folder / "model.py").write_text(_SCRIPT)
    arguments = ["{image}", "{video}", "{seed}", "{frames}", "{fps}", "{prompt}"]
    return {"kind": "command", "command": [sys.executable, "model.py", *arguments], "folder": str(folder)}


def point_maps(scene):
    """Exact, in the unit cube, as 4DNeX's are."""
    parts = zip(scene.depth, scene.intrinsics, scene.camera_to_world, strict=True)
    points = np.stack([back_project(*frame) for frame in parts])
    return (points - points.min(axis=(0, 1, 2))) / np.ptp(points)


def four_dnex_method(folder, format):
    sample = procedural_sample(3, format)
    for name in ("core", "pretrained/Wan2.1-I2V-14B-480P-Diffusers", "pretrained/4dnex-lora"):
        (folder / name).mkdir(parents=True)
    (folder / "core/dataclass.py").write_text("class Pointmap: pass")
    (folder / "inference.py").write_text(_INFERENCE)
    np.savez(
        folder / "answer.npz",
        rgb=sample.video / 255,
        pcd=point_maps(sample.scene).reshape(format.frames, -1, 3),
    )
    return {"kind": "4dnex", "checkout": str(folder), "python": sys.executable, "fps": format.fps}


def write_suite(
    path: Path, methods, size=4, format="9x32x48@8", metrics=("dynamic_degree", "motion_smoothness")
):
    """By default with metrics that need no network."""
    lines = [
        f'protocol = "lite"\nformat = "{format}"',
        f"metrics = {json.dumps(list(metrics))}",
        f'splits = {{ size = {size}, only = "general" }}',
    ]
    for name, table in methods.items():
        lines += [
            f"[methods.{json.dumps(name)}]",
            *(f"{key} = {json.dumps(value)}" for key, value in table.items()),
        ]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def controls(*names):
    return {name: {"kind": "control", "control": name} for name in names}
