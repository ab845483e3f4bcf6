#!/usr/bin/env python3
"""Times every command and exporter on every input format at three sizes, and ranks them by distance from the limit.

The limit of a run is the CPU time that its bytes and events cannot avoid: starting the program, checksumming the
input, writing as many bytes as it wrote, and decoding and grouping each event once. The first three are measured here.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from grown_inputs import INPUTS, Growing, events_in
from measuring import ROOT, Command, add_places, measure, require

EVENT_SECONDS = 16e-9  # Decoding two varint columns and grouping by one of them.
WORST_GROWTH = 15      # For ten times the events.


@dataclass
class Run:
    input: str
    command: str
    events: int
    cpu_s: float
    wall_s: float
    peak_mb: float
    limit_s: float

    @property
    def distance(self) -> float:
        return self.cpu_s / self.limit_s


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.hindsight, self.work = options, options.hindsight, Path(options.work)
        self.work.mkdir(parents=True, exist_ok=True)
        self.printed, self.written = self.work / "printed", self.work / "written"
        self.start_s = min(self.cpu_s([self.hindsight, "--version"]) for _ in range(5))
        self.byte_s = self.cpu_s(["dd", "if=/dev/zero", "bs=1M", "count=200"]) / (200 << 20)
        self.formats = re.findall(r"^  \.(\w+)", subprocess.check_output([self.hindsight, "convert", "--help"],
                                                                         text=True), re.M)

    def cpu_s(self, command: Command) -> float:
        return measure(command, self.printed).cpu_s

    def commands(self, path: Path) -> dict[str, Command]:
        output: Command = ["--force", "-o", self.written]
        return {
            "stats": ["stats", "kernels,api,ranges,telemetry,counters", path], "report": ["report", path],
            "kernel": ["kernel", path], "info": ["info", path], "logs": ["logs", "--grep", "Xid", path],
            "sql": ["sql", "SELECT name, count(*), sum(duration_ns) FROM events GROUP BY name", path],
            "diff": ["diff", path, path], "trend": ["trend", path, path, path],
            "summarize": ["summarize", path, *output],
            **{f"convert to {name}": ["convert", path, "--to", name, *output] for name in self.formats}}

    def grown(self, name: str, events: int) -> Path:
        path = self.work / f"{events}-{name}"
        if not path.exists():
            unfinished = self.work / f"unfinished-{name}"
            unfinished.unlink(missing_ok=True)
            INPUTS[name](Growing(self.options.shared, self.hindsight, events), unfinished)
            unfinished.rename(path)
        return path

    def runs_on(self, name: str, path: Path) -> list[Run]:
        events = events_in(self.hindsight, path) or path.read_bytes().count(b"\n")  # A summary has only rows.
        reading_s = max(self.cpu_s(["cksum", path]) - self.cpu_s(["cksum", os.devnull]), 0) + events * EVENT_SECONDS
        runs = []
        for label, command in self.commands(path).items():
            if not re.search(self.options.commands, label):
                continue
            self.written.write_bytes(b"")
            cost = measure([self.hindsight, *command], self.printed, statuses=(0, 2))
            if cost.status == 2:  # Such as `kernel` on a log.
                continue
            writing_s = (self.printed.stat().st_size + self.written.stat().st_size) * self.byte_s
            limit_s = self.start_s + command.count(path) * reading_s + writing_s
            runs.append(Run(name, label, events, cost.cpu_s, cost.wall_s, cost.peak_mb, limit_s))
        return runs


def show(title: str, runs: list[Run]) -> None:
    print(f"\n{title}\n\n| Input | Command | Events | CPU | Wall | Memory | From the limit |\n|-|-|-|-|-|-|-|")
    for run in runs:
        print(f"| {run.input} | {run.command} | {run.events:,} | {run.cpu_s:.3f} s | {run.wall_s:.3f} s | "
              f"{run.peak_mb:.0f} MB | {run.distance:.0f}x |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_places(parser)
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench-data/everything")
    parser.add_argument("--usual", type=int, default=200_000, help="events; the others are a tenth and ten times")
    parser.add_argument("--inputs", default="", help="a regular expression that picks inputs")
    parser.add_argument("--commands", default="", help="the same for commands")
    parser.add_argument("--top", type=int, default=15)
    options = parser.parse_args()
    require("time", options.hindsight, options.shared / "tools/grow-trace")

    benchmark = Benchmark(options)
    small, usual, large = ([run for name in INPUTS if re.search(options.inputs, name)
                            for run in benchmark.runs_on(name, benchmark.grown(name, events))]
                           for events in (options.usual // 10, options.usual, options.usual * 10))
    with open(options.work / "runs.csv", "w", newline="") as file:
        csv.writer(file).writerows([[field.name for field in fields(Run)], *map(astuple, small + usual + large)])

    before = {(run.input, run.command): run for run in usual}
    steep = [run for run in large if run.cpu_s > WORST_GROWTH * before.get((run.input, run.command), run).cpu_s]
    show("Farthest from the limit, at the largest size", sorted(large, key=lambda it: -it.distance)[:options.top])
    show("Slowest on a small input", sorted(small, key=lambda it: -it.cpu_s)[:options.top // 3])
    show("Exporters", [run for run in large if run.input == "capture.hind" and run.command.startswith("convert")])
    show("Importers", [run for run in large if run.command == "convert to hind"])
    show(f"More than {WORST_GROWTH} times as long for ten times the events", steep)
    print(f"\nAll {len(small + usual + large)} runs are in {options.work / 'runs.csv'}.")
    return 1 if steep else 0


if __name__ == "__main__":
    sys.exit(main())
