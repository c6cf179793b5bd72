"""A model that runs as a command, once a clip."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveFloat, field_validator

from worldreel.baselines.generator import Generation, Generator, Request
from worldreel.baselines.method import Need
from worldreel.baselines.outside.declared import OutsideMethod
from worldreel.errors import InputError, RunError
from worldreel.formats.requested_paths import write_requested_path
from worldreel.media.format import PAPER_FORMAT
from worldreel.media.images import write_image
from worldreel.plumbing.files import content_digest, file_digest
from worldreel.plumbing.processes import run_logged
from worldreel.plumbing.settings import LocalPath, choices_hint

_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
_PLACEHOLDERS = (
    "image",
    "prompt",
    "prompt_file",
    "seed",
    "video",
    "scene",
    "cameras",
    "frames",
    "height",
    "width",
    "fps",
)


def find_program(name: str, folder: Path) -> str | None:
    """As a shell in `folder` would. Links stay as they are, since a virtual environment's Python is one."""
    found = shutil.which(folder / Path(name).expanduser() if "/" in name else name)
    return found and str(Path(found).absolute())


class Command(OutsideMethod, Generator):
    command: Annotated[list[str], Field(min_length=1)]
    folder: LocalPath = Field(default=Path(), validate_default=True)  # Where it runs.
    reads: list[LocalPath] = []
    environment: dict[str, str] = {}
    time_limit: PositiveFloat = 3600
    fps: PositiveFloat | None = None

    @field_validator("command", mode="before")
    @classmethod
    def _is_a_list(cls, command: object) -> object:
        if isinstance(command, str):
            raise ValueError('no shell runs it, so write it as a list: ["python", "run.py", "{image}", ...]')
        return command

    @field_validator("command")
    @classmethod
    def _has_known_placeholders(cls, command: list[str]) -> list[str]:
        used = {name for argument in command for name in _PLACEHOLDER.findall(argument)}
        if unknown := sorted(used - set(_PLACEHOLDERS)):
            raise ValueError(f"{{{unknown[0]}}} is no placeholder; {choices_hint(unknown[0], _PLACEHOLDERS)}")
        if "video" not in used:
            raise ValueError("no argument tells it where to write its video; add {video}")
        return command

    def needs(self) -> list[Need]:
        program = Need(f"{self.command[0]}: a program", bool(find_program(self.command[0], self.folder)))
        files = [Need.at(path, "named in `reads`") for path in self.reads]
        return [Need.at(self.folder, "a command's folder"), program, *files]

    def choices(self) -> dict[str, Any]:
        return super().choices() | ({"fps": self.fps} if self.fps else {})

    @property
    def reads_unseen_files(self) -> bool:
        return "reads" not in self.model_fields_set

    @property
    def working_folder(self) -> Path:
        return self.folder

    def content(self) -> object:
        """The program counts with its place and content, and so does each argument that names a file."""
        program = Path(find_program(self.command[0], self.folder) or self.command[0])
        place = program.relative_to(self.folder) if program.is_relative_to(self.folder) else program
        named = [self.folder / part for argument in self.command for part in argument.split("=", 1)]
        files = [file_digest(path) for path in (program, *named) if path.is_file()]
        return (
            self.command,
            str(place),
            self.environment,
            files,
            [content_digest(path) for path in self.reads],
        )

    def load(self) -> Generator:
        return self

    def generate(self, request: Request) -> Generation:
        format = request.format or PAPER_FORMAT
        with tempfile.TemporaryDirectory(prefix="worldreel-") as scratch:
            image, prompt, video = (Path(scratch, name) for name in ("image.png", "prompt.txt", "clip.mp4"))
            write_image(image, request.image)
            prompt.write_text(request.prompt, encoding="utf-8")
            paths = {
                "image": image,
                "prompt_file": prompt,
                "video": video,
                "scene": video.with_suffix(".npz"),
                "cameras": Path(scratch, "cameras.txt"),
            }
            if request.cameras:
                write_requested_path(paths["cameras"], request.cameras, format.size, format.fps)
            elif any("{cameras}" in argument for argument in self.command):
                raise InputError("the command takes {cameras}, and this clip has no requested path")
            values = (
                paths
                | vars(format)
                | {"fps": f"{format.fps:g}", "prompt": request.prompt, "seed": request.seed}
            )
            program, *arguments = self.command
            # One pass, so that a prompt which holds a placeholder stays text.
            filled = [
                _PLACEHOLDER.sub(lambda match: str(values[match[1]]), argument) for argument in arguments
            ]
            command = [find_program(program, self.folder) or program, *filled]
            run_logged(program, command, self.folder, request.log, self.time_limit, self.environment)
            if not video.exists():
                raise RunError(f"{program} wrote no video; its log is {request.log}")
            return Generation.read(video, self.fps, self.declared)
