#!/usr/bin/env python3
"""Measures the collector against its targets. Prints a Markdown table, and exits with 1 on a miss."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

MOST_TIMES_CLOCK_READS = 2
LEAST_RECORDS_A_SECOND = 5e6
MOST_MEGABYTES = 100


@dataclass
class Measurement:
    made: dict[str, float]  # What the program says that it did.
    seconds: float
    launcher_cpu_seconds: float
    launcher_megabytes: float
    events: int
    gaps: bool


def peak_megabytes(pid: int) -> float:
    """Resident memory, mapped spools included. A process that has ended no longer tells."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def measure(build: Path, *command: object, flags: tuple[str, ...] = (), fake_gpu: bool = False) -> Measurement:
    fakes = build / "tests/fake"
    variables = {"HINDSIGHT_CUPTI": f"{fakes}/libfake-cupti-0.so", "LD_LIBRARY_PATH": str(fakes)} if fake_gpu else {}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as said:
        capture = Path(folder) / "bench.hind"
        started = time.monotonic()
        launcher = subprocess.Popen(
            [str(part) for part in (build / "bin/hindsight-collect", "record", "-o", capture, *flags, "--", *command)],
            stdout=said, stderr=subprocess.DEVNULL, env={**os.environ, **variables})
        megabytes = 0.0
        while not os.waitid(os.P_PID, launcher.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            megabytes = max(megabytes, peak_megabytes(launcher.pid))
            time.sleep(0.002)
        seconds = time.monotonic() - started
        # User and system time of all the launcher's threads, without its children.
        ticks = Path(f"/proc/{launcher.pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
        if launcher.wait() != 0:
            sys.exit(f"{command[0]} failed under the collector.")
        said.seek(0)
        reports = [json.loads(line) for line in said]
        info = json.loads(subprocess.run([build / "bin/hindsight", "info", capture, "--format", "json"],
                                         capture_output=True, check=True).stdout)
    return Measurement({key: sum(report[key] for report in reports) for key in reports[0]}, seconds,
                       sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), megabytes,
                       sum(row["events"] for row in info["contents"] if row["kind"] not in ("sample", "log")),
                       not info["complete"])


Row = tuple[str, str, str, bool]


def throughput_row(title: str, run: Measurement) -> Row:
    rate = run.made["records"] / run.launcher_cpu_seconds
    lost = run.made["events"] - run.events
    return (f"Launcher throughput, {title}",
            f"{rate / 1e6:.1f} million records for each second of CPU time; {lost:.0f} lost of "
            f"{run.made['events'] / 1e6:.1f} million events; {run.launcher_megabytes:.0f} MB",
            f"{LEAST_RECORDS_A_SECOND / 1e6:.0f} million, none lost, under {MOST_MEGABYTES} MB",
            rate >= LEAST_RECORDS_A_SECOND and lost == 0 and not run.gaps and run.launcher_megabytes < MOST_MEGABYTES)


def memory_row(title: str, run: Measurement, keeps_all: bool = True) -> Row:
    return (f"Launcher memory, {title}",
            f"{run.launcher_megabytes:.0f} MB at its peak, over {run.made['events'] / 1e6:.1f} million events in "
            f"{run.seconds:.0f} s{', with gaps' if run.gaps else ''}", f"Under {MOST_MEGABYTES} MB, none lost",
            run.launcher_megabytes < MOST_MEGABYTES and not run.gaps
            and (not keeps_all or run.events == run.made["events"]))


def measure_all(build: Path, scale: float) -> list[Row]:
    nvtx = measure(build, build / "bench/nvtx-cost")
    ratio = nvtx.made["pair_ns"] / nvtx.made["clock_reads_ns"]
    rows = [("An NVTX push and pop while recording",
             f"{nvtx.made['pair_ns']:.0f} ns, {ratio:.2f} times two clock reads",
             f"{MOST_TIMES_CLOCK_READS} times at most", ratio <= MOST_TIMES_CLOCK_READS),
            throughput_row("NVTX", nvtx)]
    launches, title = build / "bench/simulated-launches", "simulated CUPTI records"
    rows.append(throughput_row(title, measure(build, launches, int(2e6 * scale), fake_gpu=True)) if launches.exists()
                else (f"Launcher throughput, {title}", "Not measured: built without the CUDA Toolkit", "", False))
    churn, rounds = build / "bench/nvtx-churn", int(40_000 * scale)
    rows.append(memory_row("ever-new names, threads and processes, and ranges that never end",
                           measure(build, churn, rounds)))
    rows.append(memory_row("the same in eight processes at once, with `--keep-last 20MB`",
                           measure(build, "sh", "-c", f'for _ in 1 2 3 4 5 6 7 8; do "$0" {rounds // 8} & done; wait',
                                   churn, flags=("--keep-last", "20MB")), keeps_all=False))
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    parser.add_argument("--scale", type=float, default=1, help="make the runs this many times as long")
    arguments = parser.parse_args()
    rows = measure_all(arguments.build.resolve(), arguments.scale)
    print("| Work | Result | Target | Met |\n|-|-|-|-|")
    for work, result, target, met in rows:
        print(f"| {work} | {result} | {target} | {'yes' if met else '**no**'} |")
    return 0 if all(met for *_, met in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
