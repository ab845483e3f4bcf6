#!/usr/bin/env python3
"""Times the import of a simulated trace and telemetry logs in CSV: bench/csv_inputs.py BUILD FOLDER [ROWS]"""

import random
import sys
from collections.abc import Callable
from pathlib import Path

from measuring import measure

CHANCE = random.Random(1)
NAMES = [f"void simulated::kernel_{at}<float, (int)128>(const float *, float *, int)" for at in range(200)]


def trace_row(at: int) -> str:
    return (f"{10**9 + 9000 * at},{CHANCE.randrange(1000, 9000)},{at},{1 + at % 50},1,1,256,1,1,32,0.000,0.049,,,,,"
            f'Simulated GPU (0),1,,7,"{NAMES[at % 200]}"')


def query_row(at: int) -> str:
    second = at // 8
    return (f"2026/03/{1 + second // 86400:02} {second // 3600 % 24:02}:{second // 60 % 60:02}:{second % 60:02}."
            f"{at % 8:03}, {at % 8}, {CHANCE.randrange(101)} %, {CHANCE.randrange(80000)} MiB, "
            f"{CHANCE.uniform(60, 700):.2f} W, {CHANCE.randrange(30, 80)}, 1980 MHz, 0x0000000000000004")


def dmon_row(at: int) -> str:
    return "".join(f"{value:6}" for value in (at % 8, *CHANCE.choices(range(101), k=5), 0, 0, 2619, 1980))


INPUTS: dict[str, tuple[str, str, int, Callable[[int], str]]] = {
    "nsys-trace": ("kernels", "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,StcSMem (MB),"
                   "DymSMem (MB),Bytes (MB),Throughput (MB/s),SrcMemKd,DstMemKd,Device,Ctx,GreenCtx,Strm,Name",
                   21, trace_row),
    "query-gpu": ("telemetry", "timestamp, index, utilization.gpu [%], memory.used [MiB], power.draw [W], "
                  "temperature.gpu, clocks.current.sm [MHz], clocks_event_reasons.active", 8, query_row),
    "dmon": ("telemetry", "# gpu   pwr gtemp mtemp    sm   mem   enc   dec  mclk  pclk", 10, dmon_row),
}


def main() -> None:
    hindsight, folder = Path(sys.argv[1], "bin/hindsight"), Path(sys.argv[2])
    rows = int(sys.argv[3]) if len(sys.argv) > 3 else 1_000_000
    folder.mkdir(parents=True, exist_ok=True)
    print("| Input | Size | CPU time | Cells a second | Memory |\n|-|-|-|-|-|")
    for name, (table, header, width, row) in INPUTS.items():
        path = folder / f"{name}-{rows}.txt"
        if not path.exists():
            with open(path, "w") as file:
                file.write(header + "\n")
                file.writelines(row(at) + "\n" for at in range(rows))
        best = min(measure([hindsight, "stats", table, path]) for _ in range(3))
        print(f"| {name} | {path.stat().st_size / 1e6:.0f} MB | {best.cpu_s:.2f} s | "
              f"{rows * width / best.cpu_s / 1e6:.0f} million | {best.peak_mb:.0f} MB |")


if __name__ == "__main__":
    main()
