import random

import pytest
from support import hindsight, hindsight_json
from traces import annotation, kernel, write_trace

BASE = [("gemm", 600_000, {}), ("norm", 100_000, {})]


def steps(plan, count=40, seed=0):
    rng = random.Random(seed)
    now, events = 0, []
    for _ in range(count):
        for name, duration, launch in plan:
            duration = round(duration * rng.uniform(0.99, 1.01))
            events.append(kernel(name, now, duration, **launch))
            now += duration + 5000
    return events


@pytest.fixture
def diff(tmp_path):
    def compare(before, after, *options, before_metadata={}, after_metadata={}):
        paths = [write_trace(tmp_path / "before.json", before, **before_metadata),
                 write_trace(tmp_path / "after.json", after, **after_metadata)]
        result = hindsight_json("diff", *paths, *options)
        assert result["provisional"] is True
        assert sum(cause["delta_ns"] for cause in result["causes"]) == result["delta_ns"]
        mirrored = hindsight_json("diff", *reversed(paths), *options)
        opposite = {"regressed": "improved", "improved": "regressed"}
        assert mirrored["verdict"] == opposite.get(result["verdict"], result["verdict"])
        assert sorted(c["delta_ns"] for c in mirrored["causes"]) == sorted(-c["delta_ns"] for c in result["causes"])
        return result | {"kernels": {row["name"]: row for row in result["kernels"]}}
    return compare


def test_noise_is_no_change(diff):
    result = diff(steps(BASE), steps(BASE, seed=1))
    assert {result["verdict"]} | {row["verdict"] for row in result["kernels"].values()} == {"equivalent"}


def test_slower_kernel_comes_with_its_evidence(diff):
    result = diff(steps(BASE), steps([BASE[0], ("norm", 200_000, {"registers": 104})], seed=1),
                  before_metadata={"cuda_driver_version": 12080}, after_metadata={"cuda_driver_version": 13000})
    norm = result["kernels"]["norm"]
    assert (result["verdict"], result["causes"][0]["id"]) == ("regressed", "kernel-speed")
    assert result["delta_ns"] == pytest.approx(4_000_000, rel=0.03)
    assert result["environment"] == [{"key": "cuda_driver_version", "before": "12080", "after": "13000"}]
    assert (norm["verdict"], norm["causes"], norm["evidence"]) == ("regressed", ["registers"], ["registers 32 -> 104"])
    assert 1.8 < norm["ratio_low"] < 2 < norm["ratio_high"] < 2.2
    assert result["kernels"]["gemm"]["verdict"] == "equivalent"


def test_added_and_removed_kernels_are_listed(diff):
    kernels = diff(steps(BASE), steps([BASE[0], ("fused", 100_000, {})]))["kernels"]
    assert [kernels["norm"][key] for key in ("before", "after", "ratio", "causes")] == ["norm", None, None, ["removed"]]
    assert [kernels["fused"][key] for key in ("before", "after", "causes")] == [None, "fused", ["added"]]


def test_another_mix_of_shapes_is_not_another_speed(diff):
    small, large = ("gemm", 100_000, {"grid": 1}), ("gemm", 900_000, {"grid": 9})
    gemm = diff(steps([small, small, large]), steps([small, large, large]))["kernels"]["gemm"]
    assert (gemm["verdict"], gemm["ratio"]) == ("equivalent", pytest.approx(1, abs=0.01))


def test_new_geometry_still_matches(diff):
    gemm = diff(steps(BASE), steps([("gemm", 900_000, {"grid": 2}), BASE[1]]))["kernels"]["gemm"]
    assert (gemm["verdict"], gemm["evidence"]) == ("regressed", ["shape 1x1x1 of 128x1x1 -> 2x1x1 of 128x1x1"])


def test_a_shorter_run_is_not_a_faster_one(diff):
    assert diff(steps(BASE), steps(BASE, count=20))["verdict"] == "inconclusive"
    ranges = [annotation(f"step {n}", n * 1_000_000, 900_000) for n in range(10)]
    assert diff(ranges, ranges[:5])["verdict"] == "inconclusive"


def test_other_hardware_is_not_comparable(diff):
    result = diff(steps(BASE), steps(BASE), before_metadata={"gpu": "A"}, after_metadata={"gpu": "B"})
    assert (result["verdict"], len(result["kernels"])) == ("not-comparable", 2)
    assert diff(steps(BASE), steps(BASE), before_metadata={"gpu": "A"})["verdict"] == "equivalent"


def test_noise_floor_decides_small_changes(diff):
    slower = steps([(name, duration * 1.03, launch) for name, duration, launch in BASE])
    assert diff(steps(BASE), slower)["verdict"] == "equivalent"
    assert diff(steps(BASE), slower, "--noise-floor", "1%")["verdict"] == "regressed"


def test_a_cut_trace_is_never_an_improvement(tmp_path):
    whole = write_trace(tmp_path / "whole.json", steps(BASE))
    (tmp_path / "cut.json").write_text(whole.read_text()[:3000])
    assert hindsight_json("diff", whole, tmp_path / "cut.json")["verdict"] == "not-comparable"
    assert hindsight("diff", whole, tmp_path / "cut.json").stdout.startswith("NOT COMPARABLE")


def test_folders_hold_runs_and_ranks_are_one_run(tmp_path):
    for side, runs in (("before", 3), ("after", 1)):
        for run in range(runs):
            for rank in range(2):
                write_trace(tmp_path / side / f"{run}-{rank}.json", steps(BASE, seed=run), rank=rank)
    result = hindsight_json("diff", tmp_path / "before", tmp_path / "after")
    assert (result["runs_before"], result["runs_after"], result["verdict"]) == (3, 1, "equivalent")
    assert [(row["count_before"], row["count_after"]) for row in result["kernels"]] == [(80, 80)] * 2


def test_start_up_does_not_hide_slower_gpu_work(diff):
    start_up = [annotation("load", -10**10, 1000)]
    result = diff(start_up + steps(BASE), start_up + steps([("gemm", 2_400_000, {}), BASE[1]]))
    assert (result["verdict"], "busy time" in result["reasons"][0]) == ("inconclusive", True)


def test_different_programs_are_not_equivalent(diff):
    assert diff(steps(BASE), steps([(name + "2", *rest) for name, *rest in BASE]))["verdict"] == "inconclusive"
    assert diff(steps(BASE), [annotation("idle", 0, 28_400_000)])["verdict"] == "not-comparable"


def test_a_few_matching_shapes_do_not_speak_for_a_kernel(diff):
    shared = [kernel("gemm", 0, 100_000, grid=1)]
    result = diff(shared + steps([("gemm", 100_000, {"grid": 2})]), shared + steps([("gemm", 300_000, {"grid": 3})]))
    assert result["kernels"]["gemm"]["verdict"] == "regressed"


def test_runs_that_disagree_are_inconclusive(tmp_path):
    for side, durations in (("before", [100, 100, 100]), ("after", [60, 60, 300])):
        for run, duration in enumerate(durations):
            write_trace(tmp_path / side / f"{run}.json", steps([("gemm", duration * 1000, {})]))
    result = hindsight_json("diff", tmp_path / "before", tmp_path / "after")
    assert (result["verdict"], len(result["runs"])) == ("inconclusive", 6)


def test_a_run_that_left_an_empty_file_is_a_loss(tmp_path):
    for side in ("before", "after"):
        write_trace(tmp_path / side / "0.json", steps(BASE))
        (tmp_path / side / "errors.log").touch()
    assert hindsight_json("diff", tmp_path / "before", tmp_path / "after")["verdict"] == "equivalent"
    (tmp_path / "after/1.json").touch()
    assert hindsight_json("diff", tmp_path / "before", tmp_path / "after")["verdict"] == "not-comparable"
