"""What the benchmarks share: where things are, which programs they need, and the cost of one command."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HINDSIGHT = ROOT / "build/bin/hindsight"
Command = Sequence[str | Path]

# By program. These are the group `bench` in scripts/packages.txt.
PACKAGES = {"time": "time", "rg": "ripgrep", "sqlite3": "sqlite3", "c++filt": "binutils"}


def require(*programs: str | Path) -> None:
    """Exits, saying what to install or build, unless all of them can be run."""
    missing = [str(program) for program in programs if not shutil.which(program)]
    if not missing:
        return
    packages = " ".join(PACKAGES[program] for program in missing if program in PACKAGES)
    advice = f"Run `sudo apt-get install {packages}`." if packages else "Build or install it, or see --help."
    sys.exit(f"{sys.argv[0]} needs {' and '.join(missing)}, which cannot be found. {advice}")


def add_places(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared",
                        help="the folder with corpus/ and tools/")
    parser.add_argument("--hindsight", type=Path, default=HINDSIGHT)


@dataclass(order=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float
    status: int

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s, {self.cpu_s:.2f} s of CPU, {self.peak_mb:.0f} MB"


def measure(command: Command, output: str | Path = os.devnull, statuses: Sequence[int] = (0,)) -> Cost:
    """Runs the command once. Exits with its messages if it ends with another status."""
    require("time", command[0])
    with open(output, "wb") as printed, tempfile.TemporaryFile("w+", errors="replace") as told:
        start = time.perf_counter()
        # A child of this process would inherit its peak, so GNU time starts the command.
        child = subprocess.Popen(["time", "-f", "\\n%M", *command], stdout=printed, stderr=told)
        _, ending, usage = os.wait4(child.pid, 0)
        wall_s, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ending)
        told.seek(0)
        messages, _, kibibytes = told.read().rstrip().rpartition("\n")
    if child.returncode not in statuses:
        sys.exit(f"`{' '.join(map(str, command))}` failed:\n{messages.strip()}")
    return Cost(usage.ru_utime + usage.ru_stime, wall_s, int(kibibytes) * 1024 / 1e6, child.returncode)
