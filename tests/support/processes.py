"""The command in a process of its own."""

import os
import subprocess
import sys

COMMAND = [sys.executable, "-P", "-c", "from benchmark.cli.app import main; main()"]
_REPORT = """
import atexit, sys
def report():
    peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
    print(int(peak) // 1024, "torch" in sys.modules, file=sys.stderr)
atexit.register(report)
"""


def measured(*arguments):
    """Peak megabytes, and whether torch was imported. Linux only."""
    command = [*COMMAND[:-1], _REPORT + COMMAND[-1], *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    peak, torch = finished.stderr.split()[-2:]
    return int(peak), torch == "True"


def run_in_child(arguments, cache):
    from benchmark.cli.app import main

    os.environ["WORLDREEL_CACHE"] = cache
    main(arguments)
