"""Runs that failed or were lost behind an exit status of 0 must not pass the gate."""

import shutil

import pytest
from diffs import simulate
from live import STEPS
from recording import record
from support import hindsight, hindsight_json

STEP = "push:step\nsleep:2\npop\n"
TRACEBACK = 'say:Traceback (most recent call last):\nsay:  File "a.py", line 1, in <module>\nsay:'
WIDE = ["--max-slowdown", "100000%"]


def record_behind_a_pipe(folder, plan):
    """The command line is the same whatever the plan."""
    folder.with_suffix(".plan").write_text(plan)
    record(folder, "sh", "-c", '"$0" input < "$PLAN" | cat', STEPS, flags=["--repeat", 2],
           env={"PLAN": str(folder.with_suffix(".plan"))})
    return folder


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return record_behind_a_pipe(tmp_path_factory.mktemp("runs") / "healthy", STEP * 40)


@pytest.mark.parametrize("plan, words", [
    (STEP * 10 + "exit:1\n", "10 steps where the same command made 40"),
    (STEP * 10 + "push:step\nexit:1\n", "how the process that did the work ended"),
    (STEP * 40 + "say:Segmentation fault (core dumped)\n", "printed a fatal error (child-crashed)"),
    (STEP * 40 + "say:RuntimeError: CUDA error: an illegal memory access was encountered\n", "cuda-kernel-fault"),
    (STEP * 40 + TRACEBACK + "OSError: disk full\n", "no more work after it printed a Python traceback (OSError)"),
    (STEP * 40 + TRACEBACK.replace("Trace", "40/40 [49.5it/s]Trace") + "a.b.Gone: disk full\n", "(Gone)"),
    (STEP * 40 + "say:terminate called after throwing an instance of 'full'\n", "process-aborted"),
    (STEP * 40 + "say:Fatal Python error: Segmentation fault\n", "process-aborted"),
    (STEP * 40 + "say:GPUassert: too many resources requested for launch a.cu 9\n", "cuda-error"),
    (STEP * 40 + TRACEBACK + "torch.OutOfMemoryError: CUDA out of memory.\n", "OutOfMemoryError"),
    (STEP * 40 + "say:CUDA error: no kernel image is available for execution on the device\n", "no-kernel-image"),
    (STEP * 40 + "say:gemm failed: CUBLAS_STATUS_EXECUTION_FAILED\n", "cuda-error"),
], ids=["between steps", "inside a step", "a shell's message", "a GPU fault", "an exception", "after a bar", "C++",
        "faulthandler", "an assertion", "no memory", "no code", "a library"])
def test_a_failure_that_the_status_hides(healthy, tmp_path, plan, words):
    failed = record_behind_a_pipe(tmp_path / "failed", plan)
    hindsight("summarize", failed, "-o", tmp_path / "failed.json")
    assert "disk full" not in (tmp_path / "failed.json").read_text()
    for side in (failed, tmp_path / "failed.json"):
        result = hindsight_json("diff", healthy, side, *WIDE, status=3)
        assert result["verdict"] == "not-comparable" and words in result["reasons"][0]


def test_trouble_that_a_program_survives_is_no_failure(healthy, tmp_path):
    said = "say:CUDA out of memory. Tried to allocate 2.00 GiB\nsay:Aborted 3 requests\nsay:aborted\n"
    said += "say:--- Logging error ---\n" + TRACEBACK + "TypeError: x\nsay:CUDA error: driver shutting down\n"
    # The pause lets the pipe deliver the traceback before the last step.
    plan = TRACEBACK + "OSError: trying again\nsleep:1000\n" + STEP * 40 + said
    result = hindsight_json("diff", healthy, record_behind_a_pipe(tmp_path / "fine", plan))
    assert result["verdict"] != "not-comparable"
    assert any(reason.startswith("Neither side has any GPU work") for reason in result["reasons"])


def test_an_exit_with_status_0_in_the_middle_of_a_step(tmp_path):
    for name, plan in (("whole", STEP * 40), ("cut", STEP * 10 + "push:step\nexit:0\n")):
        record(tmp_path / f"{name}.hind", STEPS, "input", input=plan)
    result = hindsight_json("diff", tmp_path / "whole.hind", tmp_path / "cut.hind", *WIDE, status=3)
    assert "exited in the middle of the next" in result["reasons"][0]


def test_a_trend_steps_over_a_version_that_stopped_early(healthy, tmp_path):
    stopped = record_behind_a_pipe(tmp_path / "stopped", STEP * 10 + "push:step\nexit:1\n")
    again = record_behind_a_pipe(tmp_path / "again", STEP * 40)
    _, dead, last = hindsight_json("trend", healthy, stopped, again)["versions"]
    assert dead["verdict"] == "not-comparable" != last["verdict"] and last["baseline"] == str(healthy)


@pytest.fixture
def sides(tmp_path):
    return simulate(tmp_path / "before"), simulate(tmp_path / "after", seed=2)


@pytest.mark.parametrize("spoil, words", [
    (lambda path: path.write_bytes(bytes(6000)), "cannot be read as one"),
    (lambda path: path.write_text("disk quota exceeded\n"), "cannot be read as one"),
    (lambda path: (path.unlink(), path.symlink_to("gone")), "a link to nothing"),
], ids=["zeros", "text", "a dangling link"])
def test_a_destroyed_run_is_a_lost_one(sides, spoil, words):
    (sides[1] / "notes.txt").write_text("driver 580\n")
    (sides[1] / "latest").symlink_to("gone")
    hindsight("diff", *sides, *WIDE)
    spoil(sorted(sides[1].glob("*.hind"))[-1])
    assert words in hindsight_json("diff", *sides, *WIDE, status=3)["reasons"][0]


def test_a_trace_cut_to_its_first_bytes_is_told_from_other_json_by_its_name(sides):
    for side in sides:
        for capture in side.glob("*.hind"):
            hindsight("convert", capture, "-o", capture.with_suffix(".json"))
            capture.unlink()
    (sides[1] / "config.json").write_text('{"batch": 8}')
    hindsight("diff", *sides, *WIDE)
    last = sorted(sides[1].glob("*[0-9].json"))[-1]
    last.write_bytes(last.read_bytes()[:10])
    assert last.name in hindsight_json("diff", *sides, *WIDE, status=3)["reasons"][0]


@pytest.mark.parametrize("option", ["--max-slowdown", "--budgets", "--noise-floor"])
def test_an_unset_variable_does_not_turn_the_gate_off(sides, option):
    assert f"{option}: its value is empty" in hindsight("diff", *sides, option, "", status=2).stderr


@pytest.mark.parametrize("stray, words", [(["-o", "a.html"], "html > FILE"), (["--x", "y"], "expected: --x y")])
def test_stray_arguments_are_named_in_order(sides, stray, words):
    assert words in hindsight("diff", *sides, *stray, status=2).stderr


def test_two_budgets_for_the_step_are_refused(sides, tmp_path):
    (tmp_path / "budgets").write_text("step 1%\nstep 50%\n")
    assert "line 2 is a second" in hindsight("diff", *sides, "--budgets", tmp_path / "budgets", status=2).stderr


def test_a_mistyped_program_leaves_the_baseline(healthy, tmp_path):
    baseline = shutil.copytree(healthy, tmp_path / "baseline")
    record(baseline, "pyton3", flags=["--force", "--repeat", 5], status=127)
    assert {it.name: it.read_bytes() for it in baseline.iterdir()} == {
        it.name: it.read_bytes() for it in healthy.iterdir()}
