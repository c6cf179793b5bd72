"""4DNeX's own inference script, and a scene fitted to the point maps that it makes."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveFloat, field_validator

from worldreel.baselines.generator import Generation, Generator, Request
from worldreel.baselines.method import Method, Need
from worldreel.baselines.outside.command import find_program
from worldreel.errors import InputError
from worldreel.media.format import Format, same_rate
from worldreel.media.images import write_image
from worldreel.media.resize import cover, resize_image
from worldreel.plumbing.files import content_digest, digest, file_digest
from worldreel.plumbing.npz import read_arrays
from worldreel.plumbing.processes import run_logged
from worldreel.plumbing.settings import LocalPath
from worldreel.scene import GEOMETRY_STRIDE, geometry_frames

_BASE = "pretrained/Wan2.1-I2V-14B-480P-Diffusers"  # Its script looks nowhere else.
_FRAMES = 49


class FourDnex(Method, Generator):
    checkout: LocalPath
    python: str  # Of its environment; a relative path starts at the checkout.
    lora: LocalPath | None = None
    fps: PositiveFloat = 24  # What its script labels the frames with.
    time_limit: PositiveFloat = 7200

    @field_validator("seeds")
    @classmethod
    def _is_one(cls, seeds: list[int]) -> list[int]:
        if len(seeds) > 1:
            raise ValueError("4DNeX's script always uses the seed 42, so all samples would be the same")
        return seeds

    @property
    def _lora(self) -> Path:
        return self.lora or self.checkout / "pretrained" / "4dnex-lora"

    @property
    def makes_scenes(self) -> bool:
        return True

    def needs(self) -> list[Need]:
        return [
            Need.at(self.checkout / "inference.py", "a clone of 3DTopia/4DNeX"),
            Need(
                f"{self.python}: the Python of 4DNeX's environment",
                bool(find_program(self.python, self.checkout)),
            ),
            Need.at(self.checkout / _BASE, "Wan-AI/Wan2.1-I2V-14B-480P-Diffusers"),
            Need.at(self._lora, "FrozenBurning/4DNex-Lora"),
        ]

    def check(self, format: Format, online: bool) -> None:
        if format.frames > _FRAMES:
            raise InputError(f"it makes {_FRAMES} frames, not {format.frames}")
        if not same_rate(self.fps, format.fps):
            raise InputError(
                f"its frames play at {self.fps:g} fps; to score them one for one as {format}, "
                f"give it fps = {format.fps:g}"
            )

    def choices(self) -> dict[str, Any]:
        return {"fps": self.fps}

    def content(self) -> object:
        code = [self.checkout / "inference.py", *sorted(self.checkout.glob("core/**/*.py"))]
        weights = [content_digest(folder) for folder in (self.checkout / _BASE, self._lora)]
        return digest([file_digest(path) for path in code]), weights

    def load(self) -> Generator:
        return self

    def generate(self, request: Request) -> Generation:
        from worldreel.baselines.four_dnex.registration import fit_scene

        image = cover(request.image, request.format.size) if request.format else request.image
        python = find_program(self.python, self.checkout) or self.python
        with tempfile.TemporaryDirectory(prefix="worldreel-") as name:
            scratch = Path(name)
            write_image(scratch / "image.png", image)
            (scratch / "images.txt").write_text(f"{scratch / 'image.png'}\n", encoding="utf-8")
            (scratch / "prompts.txt").write_text(" ".join(request.prompt.split()) + "\n", encoding="utf-8")
            options = {
                "--prompt": scratch / "prompts.txt",
                "--image": scratch / "images.txt",
                "--out": scratch,
                "--sft_path": f"{_BASE}/transformer",
                "--type": "i2vwbw-demb-samerope",
                "--mode": "xyzrgb",
                "--lora_path": self._lora,
                "--lora_rank": 64,
            }
            infer = ["inference.py", *(f"{option}={value}" for option, value in options.items())]
            # With -c, its own `core` package is found, which the pickle names.
            source = Path(__file__).with_name("export.py").read_text(encoding="utf-8")
            export = [
                "-c",
                source,
                f"{scratch / '00000.pkl'}",
                f"{scratch / 'clip.npz'}",
                str(GEOMETRY_STRIDE),
            ]
            for arguments in (infer, export):
                command = [python, "-X", "utf8", *arguments]
                run_logged("4DNeX", command, self.checkout, request.log, self.time_limit)
            output = read_arrays(scratch / "clip.npz")
        scene = fit_scene(output["points"], geometry_frames(len(output["video"])))
        size = request.format.size if request.format else output["video"].shape[1:3]
        return Generation(np.stack([resize_image(frame, size) for frame in output["video"]]), self.fps, scene)
