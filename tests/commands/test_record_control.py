"""Choosing what `record` keeps, where it goes, and which processes it follows."""

import os
import platform
import random
import re
import shutil
import signal
import subprocess
import sys

import pytest

from live import STEPS, Live, annotations, output_lines, recover, wait_until
from recording import COLLECT, gaps, line, needs_toolkit, notes, play, record
from support import events, facts, hindsight_json, run, settings

ranks_of_two = [{"RANK": str(rank), "WORLD_SIZE": "2"} for rank in range(2)]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.hind"


def names(path):
    return {name for name, _ in annotations(path)}


def test_delay(out):
    record(out, STEPS, *["mark:tick", "sleep:20"] * 40, flags=["--delay", "400ms"])
    starts = [event["start"] for event in events(out)]
    assert 20 <= annotations(out)["tick", True] and min(starts) >= 400_000_000 == facts(out)["run"][0]["start_ns"][0]
    assert gaps(out) == [] and "part-of-run" in notes(out)


def test_duration_finishes_the_capture_while_the_program_runs_on(out):
    with Live(out, "--range", "open", "--duration", "0.3s", stderr=subprocess.PIPE) as live:
        live.play("push:open", "sleep:400", "mark:too late")
        wait_until(lambda: "runs on" in live.stderr.readline())
        assert annotations(out) == {("open", False): 1} and gaps(out) == [] and list(out.parent.iterdir()) == [out]
        contents = out.read_bytes()
        live.play("marks:50000")
        live.stdin.write("exit:7\n")
    assert live.returncode == 7 and out.read_bytes() == contents


@pytest.mark.parametrize("seed", range(4))
def test_a_named_range_selects_what_begins_inside_it(out, seed):
    chance = random.Random(seed)
    steps, stack, span_open, expected = [], [], False, set()
    for number in range(3000):
        choice = chance.choice(["push", "pop", "pop", "span", "mark", "mark"])
        if choice == "push":
            stack.append("wanted" if chance.random() < 0.4 else f"range {number}")
            steps.append(f"push:{stack[-1]}")
            name = stack[-1]
        elif choice == "mark":
            name = f"mark {number}"
            steps.append(chance.choice(["", "thread:"]) + f"mark:{name}")
        else:
            if choice == "span":
                span_open = not span_open
                steps.append(chance.choice(["", "thread:"]) + ("start:wanted" if span_open else "end:wanted"))
            elif stack:
                steps.append("pop")
                stack.pop()
            continue
        if span_open or "wanted" in stack:
            expected.add(name)
    record(out, STEPS, *steps, flags=["--range", "wanted"])
    assert names(out) == expected and gaps(out) == []


def test_a_range_in_one_process_selects_in_the_others(out):
    script = '"$0" mark:before; cat fifo | "$0" push:w say:open input pop | ' \
             '{ read -r _; "$0" mark:inside; : >fifo; }; "$0" mark:after'
    os.mkfifo(out.with_name("fifo"))
    record(out, "sh", "-c", script, STEPS, flags=["--range", "w"], cwd=out.parent)
    assert names(out) == {"w", "inside"}


@needs_toolkit
def test_the_profiler_calls_select_gpu_work(out):
    kernels = [line("kernel", name=f"at {time}", start=time, end=time + 5) for time in range(50, 600, 100)]
    calls = [line("profiler_start", at=100), line("profiler_stop", at=300), line("profiler_start", at=500)]
    play(out, calls + kernels, flags=["--profiler-api"])
    assert [event["name"] for event in events(out, "KERNEL")] == ["at 150", "at 250", "at 550"] and gaps(out) == []
    play(out, calls + kernels, flags=["--force"])
    assert len(events(out, "KERNEL")) == 6


@pytest.mark.parametrize("flags", [["--range", "absent"], ["--profiler-api"], ["--delay", "1h"]])
def test_a_window_that_never_opens_is_explained(out, flags):
    assert "no events were kept" in record(out, STEPS, "mark:x", flags=flags).stderr
    assert events(out) == [] and "never-started" in notes(out)


def test_recovery_keeps_to_the_range(out):
    with Live(out, "--range", "w") as live:
        live.play("mark:before", "push:w")
        live.written("inside")
        live.kill_launcher()
        live.play("mark:still inside", "pop", "mark:after")
        live.end_program()
    recover(out)
    assert annotations(out) == {("w", True): 1, ("inside", True): 1, ("still inside", True): 1}


def test_labels(out):
    record(out, "true", flags=["--label", "driver=new, tuned", "--label", "api_token=hunter2", "--label", "a=b=c"])
    assert {key: value for key, value in settings(out).items() if key.startswith("label.")} == {
        "label.driver": "new, tuned", "label.api_token": "***", "label.a": "b=c"}


@pytest.mark.parametrize("flags", [
    ["--label", "novalue"], ["--duration", "0"], ["--duration", "soon"], ["--delay", "-1s"], ["--delay", "nan"],
    ["--duration", "1e30"], ["--repeat", "0"], ["--keep-last", "60"], ["--keep-last", "1kB"], ["--keep-last", ""]])
def test_bad_options(out, flags):
    assert flags[0] in record(out, "true", flags=flags, status=2).stderr and not out.exists()


def test_repeats_are_separate_runs_ready_for_diff(tmp_path):
    for side, count in [("before", 3), ("after", 3), ("after", 2)]:
        record(tmp_path / side, STEPS, "push:step", "pop", flags=["--repeat", count, "--force", "--label", f"s={side}"])
    files = sorted((tmp_path / "before").iterdir())
    assert [file.name for file in files] == ["run-0001.hind", "run-0002.hind", "run-0003.hind"]
    assert len({facts(file)["run"][0]["id"][0] for file in files}) == 3 and len(os.listdir(tmp_path / "after")) == 2
    assert hindsight_json("diff", tmp_path / "before", tmp_path / "after")["environment"] == [
        {"key": "label.s", "before": "before", "after": "after"}]
    assert "--force" in record(tmp_path / "before", "true", flags=["--repeat", 1], status=2).stderr


def test_a_failure_ends_the_repeats(tmp_path):
    record(tmp_path, STEPS, "exit:3", flags=["--repeat", 5], status=3)
    assert os.listdir(tmp_path) == ["run-0001.hind"]


def expect_only_the_end(path):
    assert "keep-last" in notes(path) and settings(path)["label.kept"] == "yes"
    assert facts(path)["run"][0]["start_ns"][0] > 0 and facts(path)["thread"][0]["name"] == ["nvtx-steps"]
    assert ("first", True) not in annotations(path)


def test_keep_last_time(out):
    with Live(out, "--keep-last", "0.6s", "--label", "kept=yes") as live:
        live.play("push:whole run")
        live.written("first")

        def first_is_gone():
            found = annotations(out)
            assert found["whole run", False] == 1
            assert all(gap["cause"] == ["CUT_SHORT"] for gap in facts(out)["gap"])
            return ("first", True) not in found

        wait_until(first_is_gone)
        live.play("pop")
    expect_only_the_end(out)
    described = facts(out)["run"][0]
    assert described["end_ns"][0] - described["start_ns"][0] >= 600_000_000
    assert annotations(out) == {("whole run", True): 1} and gaps(out) == [] and list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("killed", [False, True])
def test_keep_last_size(out, killed):
    limit, count = 300_000, 0
    with Live(out, "--keep-last", "300kB", "--label", "kept=yes") as live:
        live.play("push:whole run", "mark:first")
        for _ in range(25):
            live.play("marks:6000")
            count += 6000
            assert out.stat().st_size <= limit
        if killed:
            live.kill_launcher()
        live.end_program()
    if killed:
        recover(out)
    expect_only_the_end(out)
    numbers = sorted(int(name) for name, _ in annotations(out).elements() if name != "whole run")
    assert numbers == list(range(numbers[0], count)) and annotations(out)["whole run", False] == 1
    assert list(out.parent.iterdir()) == [out] and (killed or limit / 4 < out.stat().st_size <= limit)
    assert killed or hindsight_json("report", out)["complete"]


def test_with_no_command_for_a_duration(out):
    run(COLLECT, "record", "-o", out, "--duration", "200ms")
    described = facts(out)["run"][0]
    assert described["end_ns"] == [200_000_000] and "command" not in described
    assert gaps(out) == [] and "no-gpu-data" not in notes(out)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_with_no_command_until_stopped(out, number):
    with subprocess.Popen([COLLECT, "record", "-o", out], stderr=subprocess.PIPE) as launcher:
        assert b"no program" in launcher.stderr.readline()
        launcher.send_signal(number)
    assert launcher.returncode == 0 and gaps(out) == [] and settings(out)["kernel"] == platform.release()


@pytest.mark.parametrize("variables", [{"RANK": "5"}, {"OMPI_COMM_WORLD_RANK": "5"}, {"SLURM_PROCID": "5"}])
def test_name_patterns(tmp_path, variables):
    pid = record(tmp_path / "%h-%r-%p-%%.hind", "sh", "-c", "echo $PPID", env=variables).stdout.strip()
    assert os.listdir(tmp_path) == [f"{platform.node()}-5-{pid}-%.hind"]


@pytest.mark.parametrize("name", ["%x.hind", "run%"])
def test_unknown_patterns(tmp_path, name):
    assert "%h" in record(tmp_path / name, "true", status=2).stderr


def test_ranks_that_share_a_name_are_refused(out):
    with Live(out, env=ranks_of_two[0]) as live:
        live.written("rank 0")
        for flags in ([], ["--force"]):
            assert "%r" in record(out, "true", flags=flags, env=ranks_of_two[1], status=2).stderr
    assert "%r" in record(out, "true", flags=["--force"], env=ranks_of_two[1], status=2).stderr
    assert names(out) == {"rank 0"}
    record(out, "true", flags=["--force"], env=ranks_of_two[0])


@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="Open MPI is not installed")
def test_mpirun_inside_and_outside(tmp_path):
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo", "-n", 2]
    record(tmp_path / "all.hind", *mpirun, STEPS, "mark:work")
    assert sorted(entry["rank"][0] for entry in facts(tmp_path / "all.hind")["process"] if "rank" in entry) == [0, 1]
    assert annotations(tmp_path / "all.hind") == {("work", True): 2}
    run(*mpirun, COLLECT, "record", "-o", tmp_path / "%r.hind", "--", STEPS, "say:hello")
    for rank in range(2):
        assert facts(tmp_path / f"{rank}.hind")["run"][0]["rank"] == [rank]
        assert output_lines(tmp_path / f"{rank}.hind") == ["hello"]


POOL = """
import ctypes, multiprocessing, sys, time
nvtx = ctypes.CDLL(sys.argv[2])

def work(number):
    nvtx.push(b"task %d" % number)
    nvtx.pop()

def hang(ready):
    nvtx.push(b"terminated")
    ready.release()
    time.sleep(600)

if __name__ == "__main__":
    nvtx.push(b"main")
    context = multiprocessing.get_context(sys.argv[1])
    with context.Pool(2, maxtasksperchild=3) as pool:
        pool.map(work, range(12), 1)
    ready = context.Semaphore(0)
    with context.Pool(2, hang, [ready]):
        ready.acquire(), ready.acquire()
    nvtx.pop()
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_multiprocessing(out, method):
    library = STEPS.with_name("libnvtx-for-python.so")
    if re.search(b"lib[at]san", library.read_bytes()):
        pytest.skip("Python cannot load a sanitised library")
    out.with_name("pool.py").write_text(POOL)
    record(out, sys.executable, out.with_name("pool.py"), method, library)
    assert annotations(out) == {("main", True): 1, ("terminated", False): 2,
                                **{(f"task {number}", True): 1 for number in range(12)}}
    assert gaps(out) == []


def test_waiting_for_a_daemon_that_starts_late(out):
    record(out, "sh", "-c", 'setsid sh -c \'sleep 1.3; "$0" mark:late\' "$0" <&- >&- 2>&- & exit 4', STEPS,
           flags=["--wait-for-children"], status=4)
    assert names(out) == {"late"} and gaps(out) == []


def test_a_daemon_that_keeps_the_output_open_delays_nothing_and_is_not_harmed(out):
    with Live(out, command=["sh", "-c", "exec 3<&0; echo first; cat <&3 &"]) as live:
        assert live.wait(60) == 0 and output_lines(out) == ["first"]
        live.stdin.write("later\n")
        assert live.end_program() == "first\nlater\n"
