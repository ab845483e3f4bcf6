#!/usr/bin/env python3
"""Checks that DuckDB and Dask get the corpus's kernel totals from partitioned exports.

Every trace is converted by itself, and the folders are copied together as a fleet's would be. Dask is tried if
this Python has it. Exits with 1 if a total differs.
"""

import argparse
import csv
import importlib
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measuring import HINDSIGHT, require

DEMANGLE = ["c++filt", "--no-verbose", "--no-recursion-limit"]
FORMS = [("csv", ""), ("csv", "gzip"), ("csv", "zstd"), ("jsonl", ""), ("jsonl", "gzip"), ("jsonl", "zstd")]

# The count and the time of each file's kernels, by name.
Totals = dict[tuple[str, str], tuple[int, int]]


def expected_totals(traces: list[Path]) -> Totals:
    counts: Counter[tuple[str, str]] = Counter()
    times: Counter[tuple[str, str]] = Counter()
    for trace in traces:
        with open(f"{trace}.expected/kernels.csv", newline="") as file:
            for row in csv.DictReader(file):
                name = row["name"]
                if name.startswith("_Z"):
                    name = subprocess.check_output([*DEMANGLE, name], text=True).strip()
                counts[str(trace), name] += int(row["count"])
                times[str(trace), name] += int(row["total_ns"])
    return {key: (counts[key], times[key]) for key in counts}


def duckdb_totals(duckdb: str, fleet: Path, syntax: str) -> Totals:
    def table(name: str) -> str:
        reader = "read_csv" if syntax == "csv" else "read_json"
        return f"{reader}('{fleet}/{name}/*/*/*', hive_partitioning = true, union_by_name = true)"

    query = ("SET autoinstall_known_extensions = false; "
             "SELECT file, name, count(*) AS n, sum(duration_ns)::BIGINT AS ns "
             f"FROM {table('kernels')} JOIN {table('origins')} USING (run, origin) GROUP BY ALL")
    rows = json.loads(subprocess.check_output([duckdb, "-json", "-c", query]))
    return {(row["file"], row["name"]): (row["n"], row["ns"]) for row in rows}


def dask_totals(fleet: Path, syntax: str) -> Totals:
    dask, bag = importlib.import_module("dask.dataframe"), importlib.import_module("dask.bag")
    types = {"origin": "int64", "name": "string", "duration_ns": "Int64"}
    if syntax == "csv":
        kernels = dask.read_csv(f"{fleet}/kernels/*/*/*", usecols=list(types), dtype=types, blocksize=None)
        origins = dask.read_csv(f"{fleet}/origins/*/*/*", usecols=["origin", "file"], blocksize=None)
    else:
        kernels = bag.read_text(f"{fleet}/kernels/*/*/*").map(json.loads).to_dataframe(meta=types)
        origins = bag.read_text(f"{fleet}/origins/*/*/*").map(json.loads).to_dataframe(
            meta={"origin": "int64", "file": "string"})
    groups = kernels.merge(origins, on="origin").groupby(["file", "name"])
    sums = groups["duration_ns"].agg(["size", "sum"]).compute(scheduler="threads")
    return {key: (int(count), int(time)) for key, count, time in sums.itertuples()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--duckdb", default="duckdb", help="its command-line program")
    arguments = parser.parse_args()
    require("c++filt", arguments.duckdb, HINDSIGHT)
    traces = sorted(path.parent.with_suffix("") for path in arguments.corpus.glob("**/*.expected/kernels.csv"))
    expected = expected_totals(traces)
    print(f"{len(traces)} traces, {sum(count for count, _ in expected.values())} kernels")
    all_agree = bool(expected)
    for syntax, compression in FORMS:
        with tempfile.TemporaryDirectory() as folder:
            one, fleet = Path(folder, "one"), Path(folder, "fleet")
            for trace in traces:
                subprocess.run([HINDSIGHT, "convert", trace, "-o", one, "--force", "--partition", "--to", syntax,
                                "--table", "kernels", *(["--compress", compression] if compression else [])],
                               check=True, stderr=subprocess.DEVNULL)
                shutil.copytree(one, fleet, dirs_exist_ok=True)
            answers = {"DuckDB": duckdb_totals(arguments.duckdb, fleet, syntax)}
            if importlib.util.find_spec("dask"):
                answers["Dask"] = dask_totals(fleet, syntax)
        for reader, totals in answers.items():
            wrong = {key for key in expected.keys() | totals.keys() if expected.get(key) != totals.get(key)}
            print(f"{syntax:6}{compression:5}{reader:7}{f'{len(wrong)} differ, as {min(wrong)}' if wrong else 'same'}")
            all_agree &= not wrong
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
