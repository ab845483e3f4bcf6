"""What a release wrote must keep opening, whole. The fixtures hold simulated values and are never rewritten."""

import json

import pytest
from support import ROOT, events, facts, hindsight_json

FORMAT_1_0 = ROOT / "tests/fixtures/format-1.0.hind"
KINDS = ("OTHER KERNEL COPY MEMSET GRAPH RUNTIME_CALL DRIVER_CALL SYNC EVENT_RECORD OVERHEAD RANGE SPAN MARK OPERATOR "
         "PYTHON_CALL GPU_RANGE ALLOCATION RELEASE FLOW_START FLOW_END SAMPLE KERNEL_COUNTER LOG").split()
COLUMNS = "correlation operation bytes status graph_id graph_node object"
TRACK = "pid tid device context stream incarnation clock"
LAUNCH = ("grid_x grid_y grid_z block_x block_y block_z cluster_x cluster_y cluster_z registers shared_bytes "
          "dynamic_shared_bytes shared_config_bytes carveout_percent local_bytes local_total_bytes cache_config "
          "launch_type cluster_policy shared_opt_in")
TRANSFER = "direction source destination source_device destination_device asynchronous"


def numbered(names, first=1):
    return {name: number for number, name in enumerate(names.split(), first)}


def test_format_1_0_gives_every_kind_and_column():
    for number, kind in enumerate(KINDS):
        assert events(FORMAT_1_0, kind) == [
            {"kind": kind, "name": kind + "\udcff", "start": 1000 * (1_000_000 + base), "duration": row - 2,
             "reading": base + 0.5, "attributes": {"row": str(row)}, **numbered(COLUMNS, base + 1),
             **numbered(TRACK), **numbered(LAUNCH), **numbered(TRANSFER)}
            for row, base in enumerate(range(100 * number, 100 * number + 8))]


def test_format_1_0_gives_every_kind_of_fact():
    assert facts(FORMAT_1_0) == {
        "run": [{"id": ["fixture"], "rank": [1], "world_size": [2], "host": ["simulated"], "command": ["train"],
                 "time_zero_ns": [5]}],
        "ending": [{"signal": [9]}],
        "environment": [{"key": ["driver_version"], "value": ["580.95.05"]}],
        "device": [{"ordinal": [3], "name": ["Simulated GPU"], "sm_count": [132]}],
        "process": [{"pid": [1], "name": ["train"]}],
        "thread": [{"pid": [1], "tid": [2], "name": ["main"]}],
        "gap": [{"cause": ["DROPPED"], "text": ["Dropped."], "events": [4]}],
        "note": [{"severity": ["INFO"], "id": ["simulated"], "text": ["Simulated."]}],
        "clock_sample": [{"origin_ns": [6], "clock": ["BOOT"], "clock_ns": [7]}],
        "attachment": [{"name": ["log"], "offset": [0], "data": ["text"]}]}


def test_format_1_0_shows_its_snapshot_when_unclosed(tmp_path):
    (tmp_path / "cut.hind").write_bytes(FORMAT_1_0.read_bytes()[:-1])
    assert [event["name"] for event in events(tmp_path / "cut.hind", "RANGE")].count("open") == 1


def test_summary_version_2_gives_the_totals_of_its_kernels():
    """It sums up the kernels of the sample capture, by way of a profiler's CSV."""
    fixture, sample = ROOT / "tests/fixtures/summary-2.json", ROOT / "samples/captures/simulated-before.hind"
    assert json.loads(fixture.read_text())["hindsight_summary"] == 2
    durations = [event["duration"] for event in events(sample, "KERNEL")]
    result = hindsight_json("diff", fixture, sample)
    assert (result["measure"], result["verdict"]) == ("kernel-time", "equivalent")
    assert result["before_ns"] == pytest.approx(sum(durations), rel=0.01)
    assert sum(row["count_before"] for row in result["kernels"]) == len(durations)
    for row in result["kernels"]:
        assert (row["match"], row["count_before"]) == ("name", row["count_after"])
        assert row["ratio"] == pytest.approx(1, abs=0.01)
