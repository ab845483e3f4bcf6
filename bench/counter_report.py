#!/usr/bin/env python3
"""Times the import of simulated Nsight Compute reports of growing size: bench/counter_report.py FOLDER"""

import random
import sys
from importlib import import_module
from pathlib import Path

from measuring import HINDSIGHT, ROOT, measure

sys.path.append(str(ROOT / "tests/commands"))
reports = import_module("ncu_reports")

METRICS = 500
VARIANTS = 200


def write_report(path: Path, kernels: int) -> None:
    chance = random.Random(1)
    names = [f"simulated__metric_{number}.sum" for number in range(METRICS)]
    names[METRICS // 2] = "gpu__time_duration.sum"
    results = [reports.result(f"kernel{number % 50}",
                              [reports.metric(at, chance.random() * 1e6) for at in range(METRICS)])
               for number in range(VARIANTS)]
    blocks = b"".join(reports.block([result]) for result in results)
    with open(path, "wb") as report:
        report.write(reports.OPENING + reports.block(names=names))
        for _ in range(kernels // VARIANTS):
            report.write(blocks)


def main() -> None:
    path = Path(sys.argv[1]) / "simulated.ncu-rep"
    for kernels in (10_000, 100_000):
        write_report(path, kernels)
        for table in ("kernels", "counters"):
            print(f"{kernels} kernels, {path.stat().st_size / 1e6:.0f} MB, stats {table}: "
                  f"{measure([HINDSIGHT, 'stats', table, path])}")
    path.unlink()


if __name__ == "__main__":
    main()
