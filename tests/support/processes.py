"""The command in a process of its own."""

import subprocess
import sys

COMMAND = [sys.executable, "-P", "-c", "from worldreel.benchmark.cli.app import program; program()"]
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
