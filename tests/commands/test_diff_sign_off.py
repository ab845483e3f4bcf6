"""Ways in which a slowdown could slip through the gate, or no change could fail it. The runs are simulated."""

import gzip
import random
import shutil

import pytest
from diffs import checked_diff
from support import corpus_file, hindsight, hindsight_json
from traces import annotation, kernel, write_trace

# Names and microseconds.
FORWARD = [("gemm_nn", 900), ("softmax", 150), ("norm", 120)]
BACKWARD = [("gemm_nt", 1100), ("gemm_tn", 1000)]
STEP = FORWARD + BACKWARD + [("adam", 450)]
GAP = 2000


def write_run(path, plan=lambda step: STEP, steps=12, scales=(1,), marked=True, grids=(64,), tail=(),
              stall=lambda step: 0, step_name="step ", left_open=False):
    """One GPU for each scale, and none waits for another. `tail` runs after the last step.
    `steps` can be a list, with a count for each rank."""
    rng = random.Random(f"{path.parent.name}/{path.name}")
    level = rng.uniform(0.998, 1.002)
    for rank, scale in enumerate(scales):
        now, events, count = 0, [], steps[rank] if isinstance(steps, list) else steps
        for number in range(count + 1):
            start, grid = now, rng.choice(grids)
            now += 1000 * stall(number) if number < count else 0
            for name, microseconds in plan(number) if number < count else tail:
                duration = round(1000 * microseconds * scale * level)
                events.append(kernel(name, now + GAP // 2, duration, grid=grid))
                now += duration + GAP
            if marked and number < count:
                events.append(annotation(f"{step_name}{number}", start, now - start))
        if left_open:
            events.append(annotation(f"{step_name}{count}", now, 40_000))
        write_trace(path.with_suffix(f".{rank}.json"), events, rank=rank if len(scales) > 1 else None)


@pytest.fixture
def sides(tmp_path):
    def write(before={}, after={}):
        for side, options in (("before", before), ("after", after)):
            for number in range(4):
                write_run(tmp_path / side / str(number), **options)
        return tmp_path / "before", tmp_path / "after"
    return write


def gate(folders, status, budget="2%"):
    result = hindsight_json("diff", *folders, "--max-slowdown", budget, status=status)
    return result | {"first_check": result["checks"][0]["text"]}


def accumulating(step):
    return FORWARD + BACKWARD + [("adam", 4000)] * (step % 4 == 3)


CYCLES = {
    "an optimizer every fourth step": ({"plan": accumulating}, 3270 + 4000 / 4 + 5.25 * 2),
    "an evaluation with no kernel of its own": (
        {"plan": lambda step: STEP + FORWARD * 4 * (step % 3 == 1)}, 3720 + 4680 / 3 + 10 * 2),
    "a stall on the host": ({"stall": lambda step: 6000 * (step % 3 == 2)}, 3720 + 6000 / 3 + 6 * 2),
}


@pytest.mark.parametrize("cycle", CYCLES)
@pytest.mark.parametrize("counts", [(10, 16), (12, 11), (13, 23)])
def test_work_on_every_few_steps_weighs_the_same_in_runs_of_any_length(sides, cycle, counts):
    options, microseconds = CYCLES[cycle]
    result = checked_diff(*sides(*(options | {"steps": count} for count in counts)))
    assert (result["verdict"], [finding["id"] for finding in result["findings"]]) == ("equivalent", ["other"])
    assert [result["before_ns"], result["after_ns"]] == pytest.approx([1000 * microseconds] * 2, rel=0.002)


def test_a_shorter_share_of_optimizer_steps_does_not_hide_a_slowdown(sides):
    folders = sides({"plan": accumulating, "steps": 8}, {"plan": accumulating, "steps": 11, "scales": [1.04]})
    assert gate(folders, 1)["ratio"] == pytest.approx(1.04, abs=0.004)


def test_steps_that_are_found_differently_are_compared_whole(sides):
    result = checked_diff(*sides(*({"plan": accumulating, "steps": 24, "marked": it} for it in (True, False))))
    assert (result["verdict"], result["measure"]) == ("equivalent", "whole-run")


def cut_in(last):
    return {"plan": lambda step: STEP[:2] if step == last else STEP, "steps": last + 1}


@pytest.mark.parametrize("last", [2, 3, 11])
def test_a_trace_that_stops_inside_a_step_is_not_faster(sides, tmp_path, last):
    before, after = sides({}, cut_in(last))
    hindsight("summarize", after, "-o", tmp_path / "summary")
    for side in (after, tmp_path / "summary"):
        result = gate((before, side), 3)
        assert (result["verdict"], f"step {last + 1} of 12" in result["reasons"][0]) == ("not-comparable", True)


def test_a_profiler_that_cuts_every_runs_last_step_does_not_bias_the_average(sides):
    assert gate(sides(cut_in(3), cut_in(11)), 0)["ratio"] == pytest.approx(1, abs=0.004)


def profiled(folder, runs):
    """PyTorch's steps. A run is its count of them, and "5+" has the empty step that an exception leaves."""
    for number, run in enumerate(runs.split()):
        counts = [int(it) for it in run.rstrip("+").split("/")]
        write_run(folder / str(number), steps=counts, scales=[1] * len(counts), step_name="ProfilerStep#",
                  left_open=run.endswith("+"))
    return folder


@pytest.mark.parametrize("before, after, words", [
    ("12", "5+", "step 6 of 12"),
    ("12 12 12", "1+ 1+ 1+", "step 2 of 12"),
    ("12 12 12", "11+ 11+ 11+", "step 12 of 12"),
    ("12+ 12+ 12+", "12+ 12+ 11+", "11 steps where 12 are usual"),
    ("12 12", "12 5", "5 steps where 12 are usual"),
    ("12", "12 5", "5 steps where 12 are usual"),
    ("8 8 8", "12 12 12 5 5", "5 steps where 12 are usual"),
    ("12 12 12", "12 5 5 5", "5 steps where 12 are usual"),
    ("12 12 12", "9 4 7", "4 steps where 12 are usual"),
    ("12/12 12/12", "12/5 12/5", "rank that stops after 5 of its run's 12 steps"),
])
def test_a_trace_whose_steps_show_that_it_died_does_not_pass(tmp_path, before, after, words):
    folders = profiled(tmp_path / "before", before), profiled(tmp_path / "after", after)
    hindsight("summarize", folders[1], "-o", tmp_path / "summary")
    for pair in (folders, folders[::-1], (folders[0], tmp_path / "summary")):
        result = hindsight_json("diff", *pair, "--max-slowdown", "2%", "--noise-floor", "1%", status=3)
        assert (result["verdict"], words in result["reasons"][0]) == ("not-comparable", True)


@pytest.mark.parametrize("before, after, noted", [
    ("12 12 12", "5 5 5", True),
    ("12+ 12+ 12+", "5+ 5+ 5+", True),
    ("5 5 5", "12+ 12+ 12+", True),
    ("12 12 12", "12+ 12+ 12+", False),
    ("12 12 12", "12 12 12 20", False),
    ("10 16 23", "11 14 19", False),
    ("12/5 12/5", "12/5 12/5", False),
])
def test_runs_that_were_profiled_for_other_lengths_pass(tmp_path, before, after, noted):
    result = hindsight_json("diff", profiled(tmp_path / "before", before), profiled(tmp_path / "after", after),
                            "--max-slowdown", "5%")
    assert any("meant to be shorter" in reason for reason in result["reasons"]) == noted


def test_a_trace_of_a_fixed_time_may_hold_a_step_less(tmp_path):
    before, after = profiled(tmp_path / "before", "40 40 40"), profiled(tmp_path / "after", "40 40")
    write_run(after / "slower", steps=39, scales=[40 / 39], step_name="ProfilerStep#")
    assert hindsight_json("diff", before, after, "--max-slowdown", "10%")["gate"] == "passed"


@pytest.mark.parametrize("odd, verdict, words", [
    ({"plan": lambda step: FORWARD}, "not-comparable", "3 kernels a step, where 6 are usual"),
    ({"steps": 5}, "not-comparable", "5 steps where 12 are usual"),
    ({"scales": [1.5]}, "inconclusive", "against the other runs after"),
])
def test_the_odd_run_among_good_ones_is_named(sides, odd, verdict, words):
    before, after = sides()
    write_run(after / "odd", **odd)
    result = checked_diff(before, after)
    assert result["verdict"] == verdict
    assert any(words in reason and "odd.0.json" in reason for reason in result["reasons"])


@pytest.mark.parametrize("plan, scale, lost", [(FORWARD, 1, "gemm_nt"), (STEP[:-1], 1.1, "adam")])
def test_less_work_does_not_pass_the_gate(sides, plan, scale, lost):
    folders = sides({}, {"plan": lambda step: plan, "scales": [scale]})
    assert f"most of all in {lost}" in gate(folders, 3)["first_check"]
    assert "less work" in hindsight_json("diff", *folders)["reasons"][0]


def test_removing_a_small_kernel_passes(sides):
    assert gate(sides({}, {"plan": lambda step: STEP[:2] + STEP[3:]}), 0)["verdict"] == "improved"


def test_a_smaller_batch_is_not_a_speed_up(sides):
    result = checked_diff(*sides({}, {"grids": [32], "scales": [0.6]}))
    assert (result["verdict"], "smaller grids" in result["reasons"][0]) == ("not-comparable", True)


@pytest.mark.parametrize("most", [500, 1000, 2000, 4000])
def test_shapes_that_vary_by_step_are_the_same_work(sides, most):
    assert checked_diff(*sides(*[{"grids": range(64, most)}] * 2))["verdict"] == "equivalent"


def test_a_long_warm_up_is_reported_however_short_the_run(sides):
    result = checked_diff(*sides({"steps": 30}, {"steps": 30, "stall": lambda step: 1200 * (step < 10)}))
    assert [result["findings"][0][key] for key in ("id", "cold_delta_ns")] == [
        "cold-start", pytest.approx(12e6, rel=0.01)]


def test_slower_work_after_the_steps_does_not_pass(sides, tmp_path):
    before, after = sides({"tail": [("evaluate", 30_000)]}, {"tail": [("evaluate", 60_000)]})
    assert "outside the steps takes 30" in gate((before, after), 3)["first_check"]
    gate((after, before), 0)
    (tmp_path / "budgets").write_text("kernel * 5%")
    assert hindsight_json("diff", before, after, "--budgets", tmp_path / "budgets", status=1)["checks"][0][
        "name"] == "evaluate"


def test_a_slow_gpu_is_not_averaged_away(sides):
    result = gate(sides({"scales": [1, 1]}, {"scales": [1, 1.06]}), 1, "4%")
    assert result["checks"][0]["name"] == "step time on the slowest GPU"
    assert [result["ratio"], result["checks"][0]["ratio"]] == pytest.approx([1.03, 1.06], abs=0.004)
    assert any("busiest GPU's kernels take +2.9%" in reason for reason in result["reasons"])


@pytest.mark.parametrize("line", ["range step 5%", "range * 5%", "kernel norm 5%"])
def test_a_budget_on_something_that_vanished_is_undecided(sides, tmp_path, line):
    folders = sides({}, {"marked": False, "plan": lambda step: STEP[:2] + STEP[3:]})
    (tmp_path / "budgets").write_text(line)
    result = hindsight_json("diff", *folders, "--budgets", tmp_path / "budgets", status=3)
    assert "missing from the after side" in result["checks"][0]["text"]


def test_copies_of_a_file_are_one_run(tmp_path):
    for side in ("before", "after"):
        write_run(tmp_path / side / "run")
        shutil.copy(tmp_path / side / "run.0.json", tmp_path / side / "copy.json")
        (tmp_path / side / "run.json.gz").write_bytes(gzip.compress((tmp_path / side / "run.0.json").read_bytes()))
    result = gate((tmp_path / "before", tmp_path / "after"), 3)
    assert (result["runs_before"], result["runs_after"], result["provisional"]) == (1, 1, True)
    assert any("counts once" in reason for reason in result["reasons"])


def test_a_side_against_itself_does_not_pass(sides):
    before, _ = sides()
    assert "same recording" in gate((before, before), 3)["first_check"]


def test_an_estimate_over_the_budget_is_not_equivalent(sides):
    before, after = sides({}, {"scales": [1.04]})
    assert gate((before / "0.0.json", after), 3)["verdict"] == "inconclusive"


@pytest.mark.parametrize("after, alike", [({"scales": [1.1]}, True),
                                          ({"plan": lambda step: [("gemm_nn", 1300)] + STEP[1:]}, False)])
def test_a_slowdown_of_every_kernel_is_told_from_one_kernels(sides, after, alike):
    assert any("6 of 6 kernels changed alike" in it for it in checked_diff(*sides({}, after))["reasons"]) == alike


def test_the_profilers_command_line_is_no_suspect():
    result = hindsight_json("diff", *(corpus_file(f"ncu/ncar-miniweather-{name}.ncu-rep")
                                      for name in ("baseline", "divtomult")))
    assert (result["findings"][0]["suspects"], result["environment"][0]["key"]) == ([], "profiler_command")


@pytest.mark.parametrize("slow_steps, status", [(2, 0), (14, 3)])
def test_a_long_slow_start_is_no_warm_up(sides, slow_steps, status):
    def plan(step):
        return [(name, 2 * time if step < slow_steps else time) for name, time in STEP]
    result = gate(sides({"steps": 30}, {"steps": 30, "plan": plan}), status)
    assert ("first 14 of 30 steps are slower" in result["first_check"]) == (status == 3)


def test_a_collective_does_not_stand_in_for_its_neighbour(sides):
    folders = sides({"marked": False},
                    {"marked": False, "plan": lambda step: STEP[:1] + [("ncclDevKernel_SendRecv", 150)] + STEP[2:]})
    pairs = {(row["before"], row["after"]) for row in checked_diff(*folders)["kernels"]}
    assert {("softmax", None), (None, "ncclDevKernel_SendRecv")} <= pairs


def test_a_stated_noise_floor_is_not_asked_for(tmp_path):
    for side, scale in (("before", 1), ("after", 1.02)):
        write_run(tmp_path / side / "0", scales=(scale,))
    folders = tmp_path / "before", tmp_path / "after"
    assert "--noise-floor" in gate(folders, 3)["first_check"]
    assert "--noise-floor" not in gate([*folders, "--noise-floor", "1%"], 3)["first_check"]
