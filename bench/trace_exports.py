#!/usr/bin/env python3
"""Gives both trace exports of every corpus trace to Perfetto's own engine, and the JSON to Holistic Trace Analysis.

Perfetto must report no error or loss, and find each kernel's count and total as `hindsight stats` does in the input.
Holistic Trace Analysis must give the same temporal breakdown for a PyTorch trace as for its export, and for other
inputs the same number of kernels. Exits with 1 if any check fails.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import add_places, require

PATTERNS = ["kineto/*.gz", "nsys/*.sqlite", "nvprof/ncar*.nvvp", "ncu/*.ncu-rep", "ncu-csv/*.csv"]
QUERIES = [
    "SELECT 'problem', name, value FROM stats WHERE severity != 'info' AND value > 0",
    "SELECT 'kernel', count(*), sum(dur) FROM slice WHERE category = 'kernel' AND dur >= 0 "
    "AND coalesce(extract_arg(arg_set_id, 'debug.untimed'), extract_arg(arg_set_id, 'args.untimed')) IS NULL "
    "GROUP BY name",
    "SELECT 'flows', count(*) FROM flow JOIN slice ON slice.id = slice_in WHERE category = 'kernel'",
]
HTA_PROGRAM = """
import json, sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
kernel = analysis.t.symbol_table.get_sym_id_map()["kernel"]
print(json.dumps({"kernels": sum(int((trace["cat"] == kernel).sum()) for trace in analysis.t.traces.values()),
                  "breakdown": analysis.get_temporal_breakdown(visualize=False).to_csv()}))
"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=600).stdout


class Checks:
    def __init__(self, options: argparse.Namespace, source: Path, scratch: Path) -> None:
        self.options, self.source, self.scratch = options, source, scratch
        rows = json.loads(output_of(options.hindsight, "stats", "kernels", source, "--format", "json"))["kernels"]
        self.totals = sorted((row["count"], row["total_ns"]) for row in rows if row["count"] > 0)
        self.kernels = sum(count for count, _ in self.totals)

    def perfetto(self, extension: str) -> str:
        trace = self.scratch / f"trace.{extension}"
        output_of(self.options.hindsight, "convert", self.source, "-o", trace)
        answer = output_of(self.options.shared / "tools/perfetto-query", self.options.peers, trace, *QUERIES)
        rows = [line.split("\t") for line in answer.splitlines()]
        problems = [f"{row[1]} {row[2]}" for row in rows if row[0] == "problem"]
        if sorted((int(row[1]), int(row[2])) for row in rows if row[0] == "kernel") != self.totals:
            problems.append("other kernel totals")
        return "FAILED: " + ", ".join(problems) if problems else f"same, {rows[-1][1]} flows"

    def analysed(self, folder: Path) -> dict[str, object]:
        return dict(json.loads(output_of(self.options.hta, "-c", HTA_PROGRAM, folder).splitlines()[-1]))

    def hta(self) -> str:
        if self.options.hta is None or self.kernels == 0:
            return "not tried"
        ranks, original = self.scratch / "ranks", self.scratch / "original"
        output_of(self.options.hindsight, "convert", self.source, "--partition", "--to", "json", "-o", ranks)
        try:
            found = self.analysed(ranks)
        except subprocess.CalledProcessError as error:
            return "FAILED: " + str(error.stderr.splitlines()[-1])
        if self.source.suffix != ".gz":
            return "same kernels" if found["kernels"] == self.kernels else "FAILED: other kernels"
        original.mkdir()
        shutil.copy(self.source, original)
        try:
            return "same breakdown" if found == self.analysed(original) else "FAILED: another breakdown"
        except subprocess.CalledProcessError:
            return "reads the export, and not the original"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="the folder that tools/install-peers made")
    parser.add_argument("traces", type=Path, nargs="*", help="inputs to try instead of the corpus")
    parser.add_argument("--hta", type=Path, help="a Python that has the package HolisticTraceAnalysis")
    add_places(parser)
    options = parser.parse_intermixed_args()
    require(options.hindsight, options.shared / "tools/perfetto-query")
    corpus = options.shared / "corpus/traces"
    sources = options.traces or [path for pattern in PATTERNS for path in sorted(corpus.glob(pattern))]
    if not sources:
        parser.error(f"there are no traces in {corpus}")

    failed = False
    print("| Input | Kernels | Perfetto, .pftrace | Perfetto, .json | Holistic Trace Analysis |\n|-|-|-|-|-|")
    for source in sources:
        with tempfile.TemporaryDirectory() as scratch:
            checks = Checks(options, source, Path(scratch))
            results = [checks.perfetto("pftrace.gz"), checks.perfetto("json.gz"), checks.hta()]
        failed |= any(result.startswith("FAILED") for result in results)
        print(f"| {source.name} | {checks.kernels} | {' | '.join(results)} |", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
