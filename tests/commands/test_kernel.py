"""`hindsight kernel` and `stats counters`."""

import collections
import random

import pytest

from kernel_reports import ELAPSED, launch, loads, write_report
from support import corpus_file, corpus_files, events, hindsight, hindsight_json
from traces import annotation, kernel, write_trace


def counters(path, *options):
    return {row["metric"]: row for row in hindsight_json("stats", "counters", path, *options)["counters"]}


@pytest.mark.parametrize("path", corpus_files("ncu/*.ncu-rep"))
def test_occupancy_agrees_with_what_reports_store(path):
    stored = collections.defaultdict(dict)
    for row in hindsight_json("stats", "counters", path)["counters"]:
        stored[row["kernel"]][row["metric"]] = row["value"]
    assert stored
    for name, metrics in stored.items():
        ours = hindsight_json("kernel", path, name)["occupancy"]
        assert 100 * ours["theoretical"] == pytest.approx(metrics["sm__maximum_warps_per_active_cycle_pct"])
        assert ours["waves"] == pytest.approx(metrics["launch__waves_per_multiprocessor"])
        assert ours["blocks_by_registers"] == metrics["launch__occupancy_limit_registers"]
        assert ours["blocks_by_warp_slots"] == metrics["launch__occupancy_limit_warps"]
        assert ours["blocks_by_block_slots"] == metrics["launch__occupancy_limit_blocks"]


def test_miniweather_goes_from_fp64_bound_to_memory_bound():
    before, after = (hindsight_json("kernel", corpus_file(f"ncu/ncar-miniweather-{side}.ncu-rep"), "x_279")
                     for side in ("baseline", "divtomult"))
    assert (before["limit"]["bound"], before["limit"]["busiest_compute_part"]) == ("compute", "FP64 units")
    assert (after["limit"]["bound"], after["limit"]["busiest_memory_part"]) == ("memory", "DRAM")
    assert before["memory"]["peak_dram_bytes_per_s"] == pytest.approx(900e9, rel=0.01)  # A V100's data sheet.
    assert before["memory"]["load_bytes_per_thread"] == 8
    assert sum(stall["share"] for stall in before["stalls"]) == pytest.approx(1, abs=0.01)
    assert before["findings"] == after["findings"] == []


def test_tuned_attention_gets_no_advice_on_its_occupancy():
    result = hindsight_json("kernel", corpus_file("ncu/flashattn-after-full.ncu-rep"), "fa3")
    assert result["roofline"]["flop"] == 4 * 8 * 4096 * 4096 * 64  # Two products for each of 8 heads.
    assert result["limit"]["bound"] == "compute"
    assert result["findings"] == []


def test_amd_has_no_occupancy():
    result = hindsight_json("kernel", corpus_file("kineto/tracelens-bert-mi300.json.gz"))
    assert {row["occupancy"] for row in result["kernels"]} == {None}
    assert result["findings"] == []


@pytest.mark.parametrize("path", corpus_files("ncu-csv/*.csv") + corpus_files("nvprof/ncar*.nvvp"))
def test_unknown_values_never_show_as_numbers(path):
    for arguments in ([], ["."]):
        assert not {"nan", "-nan", "inf", "nan%"} & set(hindsight("kernel", path, *arguments).stdout.split())


def test_trace_without_counters(tmp_path):
    trace = write_trace(tmp_path / "t.json", [kernel("scale", 0, 3000, grid=540, registers=128),
                                              kernel("scale", 5000, 1000, grid=108, registers=128),
                                              kernel("scale_all", 9000, 8000)],
                        deviceProperties=[{"id": 0, "name": "NVIDIA A100", "numSms": 108}])
    assert [row["total_ns"] for row in hindsight_json("kernel", trace)["kernels"]] == [8000, 3000, 1000]
    result = hindsight_json("kernel", trace, "scale")
    occupancy = result["occupancy"]
    # 65,536 registers hold four blocks of 128 threads with 128 each, and five with 96 each.
    assert (occupancy["theoretical"], occupancy["limited_by"], occupancy["next_registers"]) == (0.25, "registers", 96)
    assert (occupancy["waves"], occupancy["tail_loss"]) == (1.25, 0.375)
    assert result["limit"]["bound"] is None
    assert [row["share"] for row in result["kernels"]] == [0.25, pytest.approx(1 / 12)]
    assert hindsight_json("kernel", trace, "scale", "--row", 2)["kernel"]["grid"] == "108x1x1"
    assert "from 1 to 2" in hindsight("kernel", trace, "scale", "--row", 3, status=2).stderr
    assert "no kernel's name matches 'shift'" in hindsight("kernel", trace, "shift", status=2).stderr


def test_each_part_of_an_explanation_says_which_kernel_it_is_about(tmp_path):
    # The first configuration takes longest, but the other kernel has more to gain over its two.
    trace = write_trace(tmp_path / "t.json", [
        kernel("volta_sgemm_a", 0, 90_000, grid=8000), kernel("volta_sgemm_b", 100_000, 80_000, grid=8000),
        kernel("volta_sgemm_b", 200_000, 80_000, grid=16000)],
        deviceProperties=[{"id": 0, "name": "Tesla V100", "numSms": 80}])
    parts = {part.split("\n")[0]: part for part in hindsight("kernel", trace, "gemm").stdout.split("\n\n")}
    own = parts["Findings for volta_sgemm_a (row 1)"]
    assert "idle-tensor-cores" in own and "sgemm_b" not in own and "sgemm_b" in parts["Findings for all that match"]
    notes = parts["Notes on volta_sgemm_a (row 1)"]
    assert "idle-tensor-cores was found without" in notes and notes.count("idle-tensor-cores") == 1
    assert {it["kernel"] for it in hindsight_json("kernel", trace, "gemm")["findings"]} == {
        "volta_sgemm_a", "volta_sgemm_b"}


def test_an_input_without_kernels_says_so_at_once(tmp_path):
    trace = write_trace(tmp_path / "t.json", [annotation("attention", 0, 1000)])
    assert "the input has no kernels" in hindsight("kernel", trace, "attention", status=2).stderr
    assert "the input has no kernels" in hindsight("kernel", trace).stdout


def test_a_lambdas_function_stays_in_its_short_name_which_finds_the_kernel():
    trace = corpus_file("kineto/hta-cupti-counters.json.gz")
    name = "vectorized_elementwise_kernel<4, launch_clamp_scalar, Array<char*, 2>>"
    assert name in hindsight("kernel", trace).stdout and hindsight_json("kernel", trace, name)["kernel"]["count"] == 14


def test_kernels_that_have_only_counters_are_pointed_to():
    assert "stats counters" in hindsight("stats", "kernels", corpus_file("kineto/hta-cupti-counters.json.gz")).stdout


@pytest.mark.parametrize("metrics, bound, proxies", [
    (loads(80, 30), "compute", False), (loads(30, 80), "memory", False), (loads(82, 78), "compute and memory", False),
    (loads(40, 45), "latency", False), ({"sm__throughput" + ELAPSED: 40}, None, True),
    ({"sm__issue_active" + ELAPSED: 10, "dram__throughput" + ELAPSED: 85}, "memory", True),
    ({"sm__sol_pct": 90, "gpu__compute_memory_sol_pct": 20}, "compute", False)])
def test_bound(tmp_path, metrics, bound, proxies):
    limit = hindsight_json("kernel", write_report(tmp_path / "r.csv", [launch(counters=metrics)]), "work")["limit"]
    assert (limit["bound"], limit["rests_on_proxies"]) == (bound, proxies)


def test_roofline(tmp_path):
    operation = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum".format
    metrics = {operation("fadd"): 10**9, operation("fmul"): 0, operation("ffma"): 5 * 10**8, "dram__bytes.sum": 10**9,
               "sm__cycles_elapsed.avg": 1_410_000, "dram__bytes.sum.peak_sustained": 1280,
               "dram__cycles_elapsed.avg.per_second": 1_215_000_000}
    result = hindsight_json("kernel", write_report(tmp_path / "r.csv", [launch(counters=metrics)]), "work")
    roofline = result["roofline"]
    assert (roofline["flop_per_s"], roofline["flop_per_byte"]) == (2e12, 2)
    assert roofline["peak_flop_per_s"] == pytest.approx(19.5e12, rel=0.001)  # An A100's data sheet.
    assert roofline["roof_flop_per_s"] == pytest.approx(2 * 1555e9, rel=0.001)


def test_ratios_are_weighted_by_their_denominators(tmp_path):
    rng = random.Random(1)
    rows = [{"gpu__time_duration.sum": rng.randrange(1000, 10**7), "lts__t_sectors.sum": rng.randrange(10**6),
             "lts__t_sector_hit_rate.pct": rng.randrange(101), "dram__throughput" + ELAPSED: rng.randrange(101)}
            for _ in range(300)]
    path = write_report(tmp_path / "r.csv", [launch(counters=row, blocks=rng.choice([1, 2])) for row in rows])
    hindsight("convert", path, "-o", tmp_path / "r.hind")

    def mean(metric, weight=None):
        weights = [row[weight] if weight else 1 for row in rows]
        return pytest.approx(sum(row[metric] * it for row, it in zip(rows, weights)) / sum(weights))

    for table in (counters(path), counters(tmp_path / "r.hind")):
        assert table["lts__t_sectors.sum"]["value"] == mean("lts__t_sectors.sum")
        assert table["lts__t_sectors.sum"]["launches"] == 300
        assert table["lts__t_sector_hit_rate.pct"]["value"] == mean("lts__t_sector_hit_rate.pct", "lts__t_sectors.sum")
        assert table["dram__throughput" + ELAPSED]["value"] == mean("dram__throughput" + ELAPSED,
                                                                    "gpu__time_duration.sum")


def test_values_are_the_reports_own():
    path = corpus_file("ncu/flashattn-after-full.ncu-rep")
    expected = {event["name"]: event["reading"] for event in events(path, "KERNEL_COUNTER")}
    assert {name: row["value"] for name, row in counters(path).items()} == pytest.approx(expected)


def test_metrics_have_units_meanings_and_equivalents(tmp_path):
    units = {"smsp__inst_executed.sum": "warp instructions", "smsp__thread_inst_executed.sum": "thread instructions",
             "dram__sectors_read.sum": "sectors", "lts__t_bytes_op_read.sum.per_second": "B/s",
             "l1tex__cycles_elapsed.avg.per_second": "Hz", "lts__d_sectors" + ELAPSED: "%", "my_own": None}
    table = counters(write_report(tmp_path / "r.csv", [launch(counters=dict.fromkeys(units, 3))]))
    assert {name: table[name]["unit"] for name in units} == units
    assert {table[name]["value"] for name in units} == {3}
    assert table["lts__t_bytes_op_read.sum.per_second"]["meaning"] == (
        "L2 slice: bytes of read, summed over all, each second")
    assert any(it.startswith("inst_executed (nvprof; not strictly comparable")
               for it in table["smsp__inst_executed.sum"]["equivalents"])


def top_changes(before, after):
    rows = hindsight_json("diff", corpus_file(f"ncu/{before}.ncu-rep"), corpus_file(f"ncu/{after}.ncu-rep"))["counters"]
    return {row["label"]: (row["before"], row["after"]) for row in rows[:10]}


def test_diff_ranks_the_counters_of_public_pairs():
    changes = top_changes("flashattn-before-full", "flashattn-after-full")
    assert changes["Registers per thread"] == (80, 95)
    assert changes["Theoretical occupancy"] == (50, pytest.approx(41.67, abs=0.01))
    changes = top_changes("ncar-miniweather-baseline", "ncar-miniweather-divtomult")
    assert list(changes)[:3] == ["Duration", "Instructions executed", "FP64 operations"]
    assert changes["Duration"] == pytest.approx((6.19e6, 3.48e6), rel=0.001)


def test_a_name_is_found_as_the_table_shows_it(tmp_path):
    names = [f"void ns::tile<(int){size}, c10::Half, (bool)1>(float*)" for size in (32, 320)]
    path = write_report(tmp_path / "r.csv", [launch(name) for name in names])
    assert [row["name"] for row in hindsight_json("kernel", path, "tile<32, Half, 1>")["kernels"]] == names[:1]
    assert {row["kernel"] for row in counters(path, "--name", "tile<320").values()} == {names[1]}


def test_a_geforce_at_half_its_tensor_rate_is_not_just_called_latency_bound():
    """The full report of the same kernel shows the tensor cores at 61.5% of their peak."""
    limit = hindsight_json("kernel", corpus_file("ncu/flashattn-before-small.ncu-rep"), "fa3")["limit"]
    assert "half rate" in limit["explanation"][-1]
