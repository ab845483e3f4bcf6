#!/usr/bin/env python3
"""Measures the size and CPU time of the HTML page on huge simulated inputs, beside the text report.

The first run writes the inputs into the work folder. Exits with 1 if a page is over 5 MB.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from pathlib import Path

from measuring import ROOT, measure, require

RANKS = 256
KERNELS_A_RANK = 4000
LOG_LINES = 10_000_000
LARGEST_PAGE = 5_000_000


def write_ranks(folder: Path) -> None:
    """Every kernel has a name of its own, and the gaps are random, so that nothing in the page repeats."""
    folder.mkdir()
    for rank in range(RANKS):
        rng = random.Random(rank)
        events, time = [], 0.0
        for number in range(KERNELS_A_RANK):
            length = rng.uniform(1, 100)
            events.append({"ph": "X", "cat": "kernel", "pid": 0, "tid": 7, "ts": round(time, 3),
                           "dur": round(length, 3),
                           "name": f"simulated::gemm<Tile<{rank}, {number}>, float, Epilogue<Bias, Gelu>, Swizzle<8>>",
                           "args": {"device": 0, "stream": 7 + number % 4}})
            time += length + rng.uniform(0, 100)
        trace = {"schemaVersion": 1, "distributedInfo": {"rank": rank, "world_size": RANKS}, "traceEvents": events}
        (folder / f"rank{rank:03}.json").write_text(json.dumps(trace))


def write_lines(path: Path, build: Path) -> None:
    """A recording of a program's output. The tests' writer makes tiny segments, which `convert` joins."""
    rough = path.with_suffix(".rough")
    with subprocess.Popen([build / "tests/load-events", rough, os.devnull], stdin=subprocess.PIPE) as loader:
        assert loader.stdin is not None
        loader.stdin.writelines(b'{"kind":"LOG","start":%d000,"name":"step %d done"}\n' % (number, number)
                                for number in range(1, LOG_LINES + 1))
    subprocess.run([build / "bin/hindsight", "convert", rough, "-o", path], check=True)
    rough.unlink()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder with 300 MB free")
    parser.add_argument("more", nargs="*", type=Path, help="further inputs to measure")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    options = parser.parse_args()
    hindsight, page = options.build / "bin/hindsight", options.work / "page"
    require("time", hindsight, options.build / "tests/load-events")
    options.work.mkdir(exist_ok=True)
    ranks, lines = options.work / "ranks", options.work / "lines.hind"
    if not ranks.exists():
        write_ranks(ranks)
    if not lines.exists():
        write_lines(lines, options.build)
    largest = 0
    for path in (ranks, lines, *options.more):
        for output in ("text", "html"):
            cost = measure([hindsight, "report", "--format", output, path], page)
            size = page.stat().st_size
            print(f"{path.name:12} {output}  {size / 1e6:5.2f} MB  {cost}")
            largest = max(largest, size)
    return int(largest > LARGEST_PAGE)


if __name__ == "__main__":
    sys.exit(main())
