#!/usr/bin/env python3
"""Times Hindsight beside DuckDB, sqlite3 and Perfetto on grown traces, and checks each target.

The first run grows the inputs and installs the peers into the work folder, which takes a few minutes
and 1.5 GB. Exits with 1 if a target is missed or a peer's totals differ from ours.
"""

import argparse
import csv
import gzip
import math
import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from measuring import ROOT, Command, add_places, measure, require

# For each summary: its name column, and the rest of a query over an Nsight Systems export.
SUMMARIES = {
    "kernels": ("value", "CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = demangledName"),
    "api": ("value", "CUPTI_ACTIVITY_KIND_RUNTIME JOIN StringIds ON id = nameId"),
    "ranges": ("coalesce(text, value)", "NVTX_EVENTS LEFT JOIN StringIds ON id = textId"),
}
SQLITE_QUERIES = [
    "SELECT demangledName, {} FROM CUPTI_ACTIVITY_KIND_KERNEL GROUP BY 1",
    "SELECT nameId, {} FROM CUPTI_ACTIVITY_KIND_RUNTIME GROUP BY 1",
    "SELECT coalesce(text, textId), {} FROM NVTX_EVENTS GROUP BY 1",
]
DUCKDB_OFFLINE = "SET autoinstall_known_extensions=false;"


@dataclass
class Timing:
    """Runs of one command. Its output is CSV or TSV with each group's total in `total_column`."""

    command: Command
    output: Path
    total_column: int | str = 2
    times: list[float] = field(default_factory=list)
    peak_mb: float = 0

    def run(self) -> None:
        with open(self.output, "w") as output:
            start = time.perf_counter()
            subprocess.run(self.command, stdout=output, stderr=subprocess.DEVNULL, check=True)
            self.times.append(time.perf_counter() - start)

    def measure_memory(self) -> None:
        self.peak_mb = measure(self.command).peak_mb

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    def total_ns(self) -> int:
        with open(self.output, newline="") as output:
            if isinstance(self.total_column, str):
                return sum(int(row[self.total_column]) for row in csv.DictReader(output))
            rows = csv.reader(output, delimiter="\t", quoting=csv.QUOTE_NONE)
            return sum(int(row[self.total_column]) for row in rows)

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.peak_mb:.0f} MB"


class Benchmark:
    def __init__(self, shared: Path, work: Path, hindsight: Path, scale: float) -> None:
        self.shared, self.work, self.hindsight = shared, work, hindsight
        self.export, self.trace = work / f"grown-{scale:g}.sqlite", work / f"grown-{scale:g}.json"
        self.capture = self.export.with_suffix(".hind")
        self.scale = scale
        self.all_met = True

    def prepare(self) -> None:
        self.work.mkdir(parents=True, exist_ok=True)
        if not (self.work / "peers").exists():
            subprocess.run([self.shared / "tools/install-peers", self.work / "peers"], check=True)
        for source, target, events in (("nsys/nsysai-mfu-before.sqlite", self.export, 10_000_000),
                                       ("kineto/hta-ns-resolution.pt.trace.json.gz", self.trace, 2_000_000)):
            if not target.exists():
                unfinished = target.with_stem("unfinished")
                subprocess.run([self.shared / "tools/grow-trace", self.shared / "corpus/traces" / source,
                                unfinished, "--events", str(round(events * self.scale))], check=True)
                unfinished.rename(target)
        for table, (name, rows) in SUMMARIES.items():
            if not self.parquet(table).exists():
                self.write_parquet(table, f"SELECT start, end - start AS duration, {name} AS name FROM {rows}")

    def parquet(self, table: str) -> Path:
        return self.export.with_suffix(f".{table}.parquet")

    def write_parquet(self, table: str, query: str) -> None:
        rows = self.work / "rows.csv"
        with open(rows, "w") as output:
            subprocess.run(["sqlite3", "-readonly", "-csv", "-header", self.export, query], stdout=output,
                           check=True)
        subprocess.run(self.duckdb(f"COPY (FROM read_csv('{rows}')) TO '{self.parquet(table)}' "
                                   "(FORMAT parquet, COMPRESSION zstd)"), check=True)
        rows.unlink()

    def duckdb(self, sql: str) -> Command:
        return [self.work / "peers/bin/duckdb", "-list", "-noheader", "-separator", "\t", "-c",
                DUCKDB_OFFLINE + sql]

    def ours(self, *arguments: str | Path) -> Timing:
        return Timing([self.hindsight, *arguments], self.work / "ours.out", "total_ns")

    def row(self, work: str, ours: str, peer: str = "", result: str = "", met: bool = True) -> None:
        self.all_met = self.all_met and met
        print(f"| {work} | {ours} | {peer} | {result}{'' if met else ' MISSED'} |", flush=True)

    def race(self, work: str, ours: Timing, peer_name: str, peer: Command, target: int, rounds: int,
             most_mb: float = float("inf")) -> None:
        """Runs the two in turn, after a run of each that warms the cache and measures memory."""
        theirs = Timing(peer, self.work / "peer.out")
        for timing in (ours, theirs):
            timing.measure_memory()
        for _ in range(rounds):
            ours.run()
            theirs.run()
        # Perfetto reads JSON times through doubles, which costs it a nanosecond here and there.
        if not math.isclose(ours.total_ns(), theirs.total_ns(), rel_tol=1e-6):
            sys.exit(f"{work}: the total is {ours.total_ns()} ns here and {theirs.total_ns()} in {peer_name}")
        ratio = theirs.seconds / ours.seconds
        self.row(work, str(ours), f"{peer_name}: {theirs}", f"{ratio:.1f}x (target {target}x)",
                 ratio >= target and ours.peak_mb < most_mb)

    def alone(self, work: str, *arguments: str | Path) -> None:
        timing = self.ours(*arguments)
        timing.measure_memory()
        for _ in range(3):
            timing.run()
        self.row(work, str(timing))

    def report(self, stats: Timing, events: int) -> None:
        report = self.ours("report", self.capture)
        report.measure_memory()
        for _ in range(7):
            report.run()
            stats.run()
        ratio, bytes_an_event = report.seconds / stats.seconds, report.peak_mb * 1e6 / events
        self.row("`report` on the capture", str(report), f"Our `stats`: {stats.seconds:.3f} s",
                 f"{ratio:.1f}x as long, {bytes_an_event:.1f} bytes an event (at most 10x and 40)",
                 ratio <= 10 and bytes_an_event < 40)

    def ranks(self) -> None:
        """One real rank's trace, copied under other rank numbers."""
        folder = self.work / "ranks"
        folder.mkdir(exist_ok=True)
        files = [folder / f"{rank:03}.hind" for rank in range(256)]
        with gzip.open(self.shared / "corpus/traces/kineto/hta-nccl-args.json.gz") as trace:
            text = trace.read()
        for rank, file in enumerate(files):
            if not file.exists():
                renumbered = re.sub(rb'"rank": 0,\s*"world_size": 2', b'"rank": %d, "world_size": 256' % rank, text)
                subprocess.run([self.hindsight, "convert", "-", "-o", file], input=renumbered, check=True,
                               capture_output=True)
        few, many = self.ours("report", *files[:8]), self.ours("report", *files)
        for timing in (few, many):
            timing.measure_memory()
            timing.run()
        self.row("`report` on 256 ranks", str(many), f"On 8: {few}",
                 f"{many.peak_mb / few.peak_mb:.2f}x the memory (at most 1.5x)", many.peak_mb <= 1.5 * few.peak_mb)

    def size(self) -> int:
        info = subprocess.check_output([self.hindsight, "info", self.capture, "--format", "csv"], text=True)
        events = sum(int(row["events"]) for row in csv.DictReader(info.splitlines()) if row["table"] == "contents")
        ours = self.capture.stat().st_size / events
        parquet = sum(self.parquet(table).stat().st_size for table in SUMMARIES) / events
        self.row(f"Size of the capture, {events:,} events", f"{ours:.2f} bytes an event",
                 f"Parquet, three columns of three tables: {parquet:.2f}", "(target 6)", ours <= 6)
        return events

    def run(self) -> None:
        print(f"{len(os.sched_getaffinity(0))} cores\n\n| Work | Hindsight | Peer | Result |\n|-|-|-|-|")
        self.alone("`convert` the export", "convert", self.export, "-o", self.capture, "--force")
        stats = ("stats", ",".join(SUMMARIES), "--format", "csv")
        medians = "".join("SELECT name, count(*), sum(duration) AS total, min(duration), median(duration), "
                          f"max(duration) FROM '{self.parquet(table)}' GROUP BY name ORDER BY total DESC;"
                          for table in SUMMARIES)
        self.race("`stats kernels,api,ranges` on the capture", self.ours(*stats, self.capture),
                  "DuckDB on Parquet", self.duckdb(medians), target=2, rounds=21)
        events = self.size()
        figures = "count(*), sum(end - start), min(end - start), max(end - start)"
        self.race("The same on the export", self.ours(*stats, self.export), "`sqlite3`, no medians",
                  ["sqlite3", "-readonly", "-tabs", self.export, *(q.format(figures) for q in SQLITE_QUERIES)],
                  target=4, rounds=3)
        self.race("`stats kernels` on the JSON trace", self.ours("stats", "kernels", "--format", "csv", self.trace),
                  "Perfetto (WebAssembly)",
                  [self.shared / "tools/perfetto-query", self.work / "peers", self.trace,
                   "SELECT name, count(*), sum(dur), min(dur), max(dur) FROM slice WHERE category = 'kernel' "
                   "GROUP BY name"], target=25, rounds=1, most_mb=300)
        self.alone("`convert` the JSON trace", "convert", self.trace, "-o", self.work / "trace.hind", "--force")
        self.report(self.ours(*stats, self.capture), events)
        self.ranks()
        self.alone("`info` on the capture", "info", self.capture)
        self.alone("`diff` of the capture with itself", "diff", self.capture, self.capture)
        traces = self.shared / "corpus/traces"
        self.alone("`report` on a real 2.4 MB export", "report", traces / "nsys/nsysai-mfu-after.sqlite")
        self.alone("`report` on a real 750 kB gzip trace", "report", traces / "kineto/hta-nccl-args.json.gz")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_places(parser)
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench-data")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of events")
    options = parser.parse_args()
    require("time", "sqlite3", options.hindsight, options.shared / "tools/grow-trace")
    benchmark = Benchmark(options.shared, options.work, options.hindsight, options.scale)
    benchmark.prepare()
    benchmark.run()
    return 0 if benchmark.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
