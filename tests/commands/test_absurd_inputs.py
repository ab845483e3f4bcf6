"""Every command and exporter on simulated inputs that make no sense. HINDSIGHT_SEEDS=100:900 tries others."""

import json
import os
import re
import subprocess

import pytest
from absurd import absurd_capture, absurd_trace
from support import HINDSIGHT, hindsight_json

SEEDS = range(*map(int, os.environ.get("HINDSIGHT_SEEDS", "0:6").split(":")))
TABLES = ",".join(name.removeprefix("stats_") for name in hindsight_json("sql", "--schema")["stats"])
NOT_A_NUMBER = re.compile(r"(?<![\w.])[-+]?(nan|inf)\b")
NEVER_NEGATIVE = re.compile(r"count|share|(total|mean|median|p95|min|max|stddev|busy|idle|duration|before|after)_ns")


def output_of(*arguments):
    done = subprocess.run([HINDSIGHT, *arguments], capture_output=True, encoding="utf-8", errors="replace", timeout=60)
    # Only `kernel` may find nothing to explain.
    assert done.returncode in ((0, 2) if arguments[0] == "kernel" else (0,)), (arguments, done.stderr)
    return done.stdout


def negative_figures(value, key=""):
    if isinstance(value, (dict, list)):
        inner = value.items() if isinstance(value, dict) else ((key, it) for it in value)
        return [found for name, it in inner for found in negative_figures(it, name)]
    return [(key, value)] if isinstance(value, (int, float)) and value < 0 and NEVER_NEGATIVE.fullmatch(key) else []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("make", [absurd_capture, absurd_trace])
def test_nothing_crashes_hangs_or_prints_nonsense(tmp_path, make, seed):
    path, other, summary = tmp_path / "input", tmp_path / "other", tmp_path / "summary"
    path.write_bytes(make(seed))
    other.write_bytes(make(seed + 1))
    output_of("summarize", path, "-o", summary)
    for command in (["report"], ["info"], ["stats", TABLES], ["kernel", "gemm"], ["diff", path], ["diff", other]):
        assert [line for line in output_of(*command, path).splitlines() if NOT_A_NUMBER.search(line)] == [], command
        assert negative_figures(json.loads(output_of(*command, path, "--format", "json") or "{}")) == [], command
    itself = json.loads(output_of("diff", summary, path, "--format", "json"))
    assert itself["delta_ns"] == 0 and itself["verdict"] not in ("improved", "regressed")
    output_of("trend", path, other, path)
    output_of("logs", path)
    output_of("stats", "kernels,copies", path, "--by", "shape", "--time-range", "1ms:5ms")
    for ending in ("hind", "html", "pftrace", "json", "sqlite", "csv", "jsonl", "folded"):
        output_of("convert", path, "-o", tmp_path / f"export.{ending}")
    for line in [(tmp_path / "export.json").read_text(), *(tmp_path / "export.jsonl").read_text().splitlines()]:
        json.loads(line, parse_constant=pytest.fail)
    assert all(int(line.split()[-1]) > 0 for line in (tmp_path / "export.folded").read_text().splitlines())
    counted = "SELECT kind, count(*), max(duration_ns), min(clock_ns) FROM events GROUP BY kind"
    assert output_of("sql", counted, tmp_path / "export.hind") == output_of("sql", counted, path)
