#!/usr/bin/env python3
"""Times `hindsight sql` against the sqlite3 shell, and checks that they agree: bench/sql.py EXPORT CAPTURE [NAME...]

EXPORT is a Nsight Systems export, and CAPTURE is its conversion.
"""

import csv
import sys
import tempfile

from measuring import HINDSIGHT, Command, measure, require

KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL k"
CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME c"

# Each question for Hindsight, and then for the export's own tables.
QUESTIONS = {
    "group": ("SELECT count(*), sum(duration_ns) FROM kernels GROUP BY name",
              f"SELECT count(*), sum(end - start) FROM {KERNELS} GROUP BY demangledName"),
    "name": ("SELECT count(*), sum(duration_ns) FROM kernels WHERE name LIKE '%gemm%'",
             f"SELECT count(*), sum(end - start) FROM {KERNELS} "
             "WHERE demangledName IN (SELECT id FROM StringIds WHERE value LIKE '%gemm%')"),
    "time": ("SELECT count(*), sum(duration_ns) FROM kernels WHERE clock_ns BETWEEN 100e9 AND 200e9",
             f"SELECT count(*), sum(end - start) FROM {KERNELS} WHERE start BETWEEN 100e9 AND 200e9"),
    "join": ("SELECT count(*), max(k.start_ns - c.end_ns) FROM kernels k JOIN calls c USING (origin, pid, correlation)",
             f"SELECT count(*), max(k.start - c.end) FROM {KERNELS} JOIN {CALLS} USING (correlationId) "
             "WHERE eventClass < 2 AND globalPid >> 24 = globalTid >> 24"),
}


def timed(label: str, command: Command) -> list[list[str]]:
    with tempfile.NamedTemporaryFile("r", newline="") as printed:
        print(f"  {label}: {measure(command, printed.name)}", flush=True)
        return sorted(list(csv.reader(printed))[1:])


def main() -> None:
    export, capture, *names = sys.argv[1:]
    require("time", "sqlite3", HINDSIGHT)
    for name in names or QUESTIONS:
        ours, theirs = QUESTIONS[name]
        print(name)
        expected = timed("sqlite3", ["sqlite3", "-readonly", "-csv", "-header", export, theirs])
        for label, path in (("export", export), ("capture", capture)):
            assert timed(label, [HINDSIGHT, "sql", ours, path, "--format", "csv"]) == expected


if __name__ == "__main__":
    main()
