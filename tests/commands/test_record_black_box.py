"""What is known of a GPU program that crashes, hangs or works while exiting. The GPU is simulated."""

import signal
from collections import Counter
from contextlib import contextmanager

import pytest

from cuda_scripts import EVENT_QUERY, FREE, enter, launch, leave, wait
from live import Live, recover, wait_until
from recording import CUPTIS, SCRIPTED, fake_gpu, gaps, line, needs_toolkit, notes, play, severity
from support import events, facts

pytestmark = needs_toolkit

QUICK = {"HINDSIGHT_STALL_SECONDS": "0.1"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.hind"


@pytest.mark.parametrize("cupti", CUPTIS, ids=lambda path: path.stem)
def test_undelivered_records_are_salvaged_once_and_without_gpu_times(out, cupti):
    # The reset delivers the first launch, and the hung kernel then holds back everything after it.
    play(out, [*launch(1, "delivered"), line("reset"), *launch(2, "hung", finished=False, grid_x=5),
               *launch(3, "done"), line("sleep", ms=50), enter(4), line("kill")],
         env=fake_gpu(cupti), status=-signal.SIGKILL)
    kernels = sorted(events(out, "KERNEL"), key=lambda event: event["correlation"])
    calls = sorted(events(out, "RUNTIME_CALL"), key=lambda event: event["correlation"])
    assert [(event["name"], event["duration"]) for event in kernels] == [("delivered", 200), ("hung", -1), ("done", -2)]
    assert [(event["name"], event["duration"]) for event in calls] == [("cudaLaunchKernel", 100)] * 3 + [
        ("cudaDeviceSynchronize", -1)]
    assert [kernel["start"] - call["start"] for kernel, call in zip(kernels, calls)] == [500, 0, 0]
    assert ["salvaged" in str(kernel) for kernel in kernels] == [False, True, True] and kernels[1]["grid_x"] == 5
    assert "status" not in calls[3] and ["ended before CUPTI delivered" in text for text, _ in gaps(out)] == [True]


@pytest.mark.parametrize("pause", [0, 240])
def test_a_kill_during_deliveries_repeats_nothing(out, pause):
    script = [part for number in range(1, 5001) for part in launch(number, "k")]
    play(out, [line("sleep", ms=pause), *script, line("kill")], env={"FAKE_CUPTI_CROWD": "1"}, status=-signal.SIGKILL)
    counts = Counter((event["kind"], event["correlation"]) for event in events(out) if "correlation" in event)
    assert set(counts.values()) == {1} and len(counts) >= 9999


def test_a_bad_name_in_a_held_record_harms_nothing(out):
    play(out, [*launch(1, "", finished=False, bad_name=1), enter(2), line("kill")], status=-signal.SIGKILL)
    assert [event["name"] for event in events(out, "KERNEL")] == ["(kernel whose name was not saved)"]


def test_a_forked_child_cannot_write_into_the_parents_buffers(out):
    play(out, [*launch(1, "hung", finished=False), line("fork", name="child", start=1, end=2), line("sleep", ms=50),
               enter(2), line("kill")], status=-signal.SIGKILL)
    assert [event["name"] for event in events(out, "KERNEL")] == ["hung"]


@pytest.mark.parametrize("handler, env, duration, words", [
    (launch(2, "late") + wait(3), {}, 200, None),
    (launch(2, "late") + wait(3, FREE), {}, 200, None),
    (wait(3, FREE), {}, None, None),
    (launch(2, "late"), {}, -2, "had not delivered some GPU work"),
    (launch(2, "late") + wait(3), {"FAKE_CUPTI_STOPS_AT_EXIT": "1"}, None, "after CUPTI had stopped")])
def test_exit_handlers_that_run_after_ours(out, handler, env, duration, words):
    play(out, [*launch(1, "k"), "at_exit\n", *handler], env=env)
    late = [event["duration"] for event in events(out, "KERNEL") if event["correlation"] == 2]
    assert late == [duration] * (duration is not None)
    assert [words in text for text, _ in gaps(out)] == [True] * (words is not None)
    if not env:
        assert len(events(out, "RUNTIME_CALL")) == 1 + sum(part.startswith(("runtime", "leave")) for part in handler)


def stalls(path):
    return [(note["severity"][0], note["text"][0], note["advice"][0]) for note in facts(path).get("note", [])
            if note["id"] == ["stall"]]


def send(live, *script):
    live.stdin.write("".join(script) + line("say", text="done"))
    live.stdin.flush()
    return live.stdout.readline()


@contextmanager
def stalled(path, script, meanwhile=""):
    """Gives the input of a running program, once its capture shows a stall."""
    with Live(path, command=[SCRIPTED], env={**fake_gpu(), **QUICK}) as live:
        send(live, *script)
        wait_until(lambda: send(live, meanwhile) and path.stat().st_size > 0 and stalls(path))
        yield live.stdin


HANG = [line("push", name="step 9", at=1), *launch(1, "done"), *launch(2, "_Z4spinPi", finished=False), enter(3)]


@pytest.mark.parametrize("ending", [line("kill"), leave(3)], ids=["killed", "exits"])
def test_a_hang_is_named_at_once_even_if_another_thread_polls(out, ending):
    with stalled(out, HANG, meanwhile=line("runtime", cbid=EVENT_QUERY, correlation=99, start=1, end=2)) as program:
        program.write(ending)
    ((level, text, _),) = stalls(out)
    assert level == "WARNING" and "done" not in text
    assert all(part in text for part in ["spin(int*) in stream 7", "cudaDeviceSynchronize on thread", "step 9"])


def test_a_stall_that_ends_is_only_information_and_keeps_the_kernels_time(out):
    with stalled(out, HANG) as program:
        program.write(line("finish", end=9500) + leave(3) + line("pop", at=10_000))
    ((level, _, advice),) = stalls(out)
    assert level == "INFO" and "moved on" in advice and gaps(out) == []
    assert sorted(event["duration"] for event in events(out, "KERNEL")) == [200, 7000]


def test_silence_inside_a_range_is_only_information(out):
    with stalled(out, [*launch(1, "k"), line("push", name="load data", at=1)]) as program:
        program.write(line("kill"))
    ((level, text, _),) = stalls(out)
    assert level == "INFO" and "Open ranges: load data" in text


def test_recover_salvages_when_the_launcher_was_killed_too(out):
    with Live(out, command=[SCRIPTED], env=fake_gpu()) as live:
        send(live, *launch(1, "delivered"))
        wait_until(lambda: out.stat().st_size > 0 and events(out, "KERNEL"))
        live.kill_launcher()
        send(live, *launch(2, "hung", finished=False), line("sleep", ms=50), enter(3), line("kill"))
    recover(out)
    assert sorted((event["correlation"], event["name"], event["duration"]) for event in events(out)
                  if "correlation" in event) == [
        (1, "cudaLaunchKernel", 100), (1, "delivered", 200), (2, "cudaLaunchKernel", 100), (2, "hung", -1),
        (3, "cudaDeviceSynchronize", -1)]
    assert any("ended before CUPTI delivered" in text for text, _ in gaps(out))


def test_work_held_back_when_the_duration_ends_is_kept_with_a_gap(out):
    with Live(out, "--duration", "1s", command=[SCRIPTED], env=fake_gpu()) as live:
        send(live, *launch(1, "hung", finished=False), *launch(2, "done"))
        wait_until(lambda: out.stat().st_size > 0 and events(out, "KERNEL"))
    assert [(event["name"], event["duration"]) for event in events(out, "KERNEL")] == [("hung", -1), ("done", -2)]
    assert [count for _, count in gaps(out)] == [2]


def test_an_idle_program_is_no_stall(out):
    play(out, [*launch(1, "k"), *wait(2), line("sleep", ms=1700)], env=QUICK)
    assert stalls(out) == []


def test_a_bad_stall_limit_is_reported(out):
    assert "HINDSIGHT_STALL_SECONDS is not" in play(out, launch(1, "k"), env={"HINDSIGHT_STALL_SECONDS": "soon"}).stderr


@pytest.mark.parametrize("script, words", [
    ([*launch(1, "k"), line("reset"), line("take_buffers"), *launch(2, "k"), *wait(3), *wait(4)], "torch.profiler"),
    ([launch(1, "k")[1], line("memset", start=1, end=2)], "launched kernels, but CUPTI reported none")])
def test_partly_missing_gpu_data_is_an_error(out, script, words):
    assert words in play(out, script).stderr
    assert words in notes(out)["no-gpu-data"] and [words in text for text, _ in gaps(out)] == [True]
    assert severity(out, "no-gpu-data") == "ERROR"


def test_deliveries_late_and_from_many_threads(out):
    script = [line("kernel", name=f"k{index}", start=1, end=2, repeat=300, other_threads=47) for index in range(3)]
    play(out, [*script, *wait(1)], env={"FAKE_CUPTI_CROWD": "1"})
    assert Counter((event["name"], event["duration"]) for event in events(out, "KERNEL")) == {
        (f"k{index}", 1): 300 * 48 for index in range(3)}
    assert gaps(out) == []
