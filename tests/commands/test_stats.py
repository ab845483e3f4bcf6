import random
import statistics

import pytest
from support import hindsight, hindsight_json
from traces import annotation, call, copy, kernel, write_trace


def counts(table, *arguments):
    return {row["name"]: row["count"] for row in hindsight_json("stats", table, *arguments)[table]}


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "a.json", [
        call("cudaMalloc", 5_000_000, 1000), call("cudaFree", 5_000_000, 1000, pid=200),
        kernel("gemm(float*)", 6_000_000, 100, grid=4), kernel("gemm(float*)", 7_000_000, 300, grid=8),
        kernel("_Z4normPf", 8_000_000, 50, device=1), kernel("norm(float*)", 9_000_000, 70, device=1),
        copy(6_000_000, 1000, 4000), copy(7_000_000, 3000, 8000),
        annotation("step#1", 5_000_000, 10), annotation("step#2", 6_000_000, 30)])


@pytest.mark.parametrize("seed", range(3))
def test_figures_agree_with_the_statistics_module(tmp_path, seed):
    rng = random.Random(seed)
    samples = {f"k{n}": [int(rng.lognormvariate(12, 5)) % 10**11 for _ in range(rng.randint(2, 400))]
               for n in range(8)}
    path = write_trace(tmp_path / "a.json", [kernel(name, 0, d) for name, ds in samples.items() for d in ds])
    rows = hindsight_json("stats", "kernels", path)["kernels"]
    assert [row["name"] for row in rows] == sorted(samples, key=lambda name: -sum(samples[name]))
    for row in rows:
        values = samples[row.pop("name")]
        assert row == pytest.approx({
            "count": len(values), "unfinished": 0, "total_ns": sum(values), "mean_ns": statistics.mean(values),
            "share": sum(values) / sum(map(sum, samples.values())), "median_ns": statistics.median(values),
            "p95_ns": statistics.quantiles(values, n=20, method="inclusive")[18], "min_ns": min(values),
            "max_ns": max(values), "stddev_ns": statistics.stdev(values)}, rel=1e-9)


@pytest.mark.parametrize("base, spread", [(0, 10**6), (4 * 10**9, 3)])
def test_the_order_of_events_changes_no_digit(tmp_path, base, spread):
    rng = random.Random(1)
    durations = [base + rng.randrange(spread) for _ in range(3000)]
    deviations = set()
    for _ in range(4):
        rng.shuffle(durations)
        path = write_trace(tmp_path / "a.json", [kernel("k", 0, duration) for duration in durations])
        deviations.add(hindsight_json("stats", "kernels", path)["kernels"][0]["stddev_ns"])
    assert list(deviations) == [pytest.approx(statistics.stdev(durations), rel=1e-12)]


def test_mangled_and_plain_spellings_are_one_kernel(trace):
    assert counts("kernels", trace) == {"gemm(float*)": 2, "norm(float*)": 2}


@pytest.mark.parametrize("options, expected", [
    (["--name", "^no"], {"norm(float*)": 2}),
    (["--name", "gemm(float*)"], {"gemm(float*)": 2}),
    (["--name", "gemm("], {"gemm(float*)": 2}),
    (["--device", "1"], {"norm(float*)": 2}),
    (["--device", "0,1", "--time-range", "2ms:4000us"], {"gemm(float*)": 1, "norm(float*)": 1}),
    (["--time-range", ":1.5ms"], {"gemm(float*)": 1}),
    (["--time-range", "0.004s:"], {"norm(float*)": 1}),
    (["--process", "1"], {}),
])
def test_filters(trace, options, expected):
    assert counts("kernels", *options, trace) == expected


def test_process_filter_on_host_events(trace):
    assert counts("api", "--process", "200", trace) == {"cudaFree": 1}


def test_groupings(trace):
    shapes = hindsight_json("stats", "kernels,copies", "--by", "shape", trace)
    assert [(row["grid"], row["block"], row["total_ns"]) for row in shapes["kernels"]] == [
        ("8x1x1", "128x1x1", 300), ("1x1x1", "128x1x1", 120), ("4x1x1", "128x1x1", 100)]
    assert [row["size_bytes"] for row in shapes["copies"]] == [8000, 4000]
    assert counts("ranges", trace) == {"step#2": 1, "step#1": 1}
    assert counts("ranges", "--by", "stem", trace) == {"step": 2}


def test_bandwidth_is_unknown_if_any_size_is(trace, tmp_path):
    [row] = hindsight_json("stats", "copies", trace)["copies"]
    assert (row["bytes"], row["bytes_per_s"]) == (12000, 3e9)
    partial = write_trace(tmp_path / "b.json", [copy(0, 10, 100), copy(20, 10, None)])
    [row] = hindsight_json("stats", "copies", partial)["copies"]
    assert (row["count"], row["bytes"], row["bytes_per_s"]) == (2, None, None)


def test_one_launch_has_no_deviation(trace):
    assert hindsight_json("stats", "api", trace)["api"][0]["stddev_ns"] is None


def test_inputs_add_up_and_each_file_counts_once(trace, tmp_path):
    other = write_trace(tmp_path / "b.json", [kernel("gemm(float*)", 0, 5)])
    (tmp_path / "notes.txt").write_text("about these runs")
    assert counts("kernels", trace, other, trace)["gemm(float*)"] == 3
    assert counts("kernels", tmp_path)["gemm(float*)"] == 3
    assert "notes.txt: passed over" in hindsight("stats", "kernels", tmp_path).stderr


def test_a_pipe_is_an_input(trace):
    rows = hindsight_json("stats", "kernels", "-", input=trace.read_text())["kernels"]
    assert len(rows) == 2
