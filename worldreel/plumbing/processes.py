"""Running another program: without a shell, with a time limit, and with its output kept."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from worldreel.errors import RunError
from worldreel.plumbing.parallel import stop_if_abandoned

_TAIL_BYTES = 2000


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][-300:]


def _wait(process: psutil.Popen, seconds: float) -> int:
    for _ in range(int(seconds)):
        stop_if_abandoned()
        with suppress(psutil.TimeoutExpired):
            return process.wait(1)
    return process.wait(seconds % 1)


def run_logged(
    name: str,
    command: Sequence[str | Path],
    folder: str | Path,
    log: Path,
    seconds: float,
    environment: Mapping[str, str] = {},
) -> None:
    """Appends to `log`. Raises RunError unless the program ends well and in time."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a+b") as file:
        start = file.tell()
        try:
            process = psutil.Popen(
                command,
                cwd=folder,
                env={**os.environ, **environment},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        except (OSError, ValueError) as error:
            raise RunError(f"{name} does not start ({error})") from error
        try:
            status = _wait(process, seconds)
        except BaseException as error:
            # Its own children would otherwise hold on to the GPU.
            with suppress(psutil.NoSuchProcess):
                for member in (*process.children(recursive=True), process):
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
            process.wait()
            if isinstance(error, psutil.TimeoutExpired):
                raise RunError(f"{name} was stopped after {seconds:g} s; its log is {log}") from error
            raise
        if status:
            file.seek(max(start, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            last = last_line(file.read().decode(errors="replace"))
            raise RunError(f"{name} failed with status {int(status)} ({last}); its log is {log}")
