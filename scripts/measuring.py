"""What the benchmarks share: their command line, the timing of whole processes, and figures against targets."""

import argparse
import compileall
import contextlib
import os
import re
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

import spamfilter

PROGRAM = Path(sys.executable).with_name("spamfilter")
BARE_PYTHON = [sys.executable, "-c", "import numpy, click"]
"""What start-up is measured against."""

_missed: list[str] = []


class Skipped(SystemExit):
    """Data or a program is absent. It ends the part that needs them, or else the script, with one line."""

    def __init__(self, cause: str) -> None:
        print(f"Skipped: {cause}", flush=True)
        super().__init__(0)


def require(*programs: str) -> None:
    if absent := [program for program in programs if not shutil.which(program)]:
        raise Skipped(f"this needs {' and '.join(absent)} on the PATH.")


def report(job: str, figure: str, target: str = "", met: bool = True) -> None:
    """Print a figure with its target, if it has one. A miss makes `run_parts` exit with 1."""
    print(f"{job:44} {figure}" + (f"; target {target}: {'met' if met else 'MISSED'}" if target else ""), flush=True)
    if not met:
        _missed.append(job.strip())


def command_line(description: str | None, parts: Mapping[str, object]) -> argparse.ArgumentParser:
    def part(name: str) -> str:
        if name not in parts:
            raise argparse.ArgumentTypeError(f"there is no part named {name}")
        return name

    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", type=part, default=[*parts], help=f"{', '.join(parts)}. Default: all.")
    return parser


def run_parts(parts: Mapping[str, Callable[..., None]], names: Sequence[str], *arguments: object) -> NoReturn:
    """Call each named part with the arguments, and exit with 1 if a target was missed."""
    compileall.compile_dir(Path(spamfilter.__file__).parent, quiet=1)  # As an installation does.
    for name in names:
        print(f"\n== {name}", flush=True)
        with contextlib.suppress(Skipped):
            parts[name](*arguments)
    sys.exit(f"\nMissed: {'; '.join(_missed)}." if _missed else 0)


class Cost(NamedTuple):
    """What a command took with all its children, and what it printed."""

    wall: float
    cpu: float
    megabytes: float
    output: bytes

    def __str__(self) -> str:
        return f"{self.wall:7.3f} s, CPU {self.cpu:7.3f} s, {self.megabytes:4.0f} MB"


def megabytes_of(pid: int | str) -> float:
    """The memory of a process and its descendants, with shared pages counted once. Needs Linux."""
    try:
        own = re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
        children = [child for task in Path(f"/proc/{pid}/task").iterdir() for child in _children(task)]
    except OSError:  # It has just ended.
        return 0
    return (int(own[1]) * 1024 / 1e6 if own else 0) + sum(map(megabytes_of, children))


def _children(task: Path) -> list[str]:
    return (task / "children").read_text().split()


def measure(command: Sequence[object], stdin: Path | None = None, watch_memory: bool = True) -> Cost:
    """Run a command to its end. Exits if it fails. Looking at memory takes time, so it gets rarer as the job runs."""
    with (
        (stdin or Path(os.devnull)).open("rb") as given,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        started, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(list(map(str, command)), stdin=given, stdout=out, stderr=err)
        ending = os.pidfd_open(process.pid)
        while (
            watch_memory
            and not select.select([ending], [], [], min(0.5, 0.002 + (time.perf_counter() - started) / 5))[0]
        ):
            peak = max(peak, megabytes_of(process.pid))
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        os.close(ending)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(process.args)} failed with {process.returncode}: {err.read().decode()[-2000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, peak, out.read())


def side_by_side(commands: Sequence[Sequence[object]], inputs: Sequence[Path | None]) -> list[Cost]:
    """The median cost of each short command, run in turns on each input. Memory comes from a first, untimed turn."""
    first = [measure(command, inputs[0]) for command in commands]
    turns = [[measure(command, stdin, watch_memory=False) for command in commands] for stdin in inputs]
    return [
        cost._replace(wall=statistics.median(run.wall for run in runs), cpu=statistics.median(run.cpu for run in runs))
        for cost, *runs in zip(first, *turns, strict=True)
    ]
