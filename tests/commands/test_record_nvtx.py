"""NVTX from real programs, however they live and die."""

import signal
from collections import Counter

import pytest

from recording import FAKE, SCENARIOS, gaps, needs_toolkit, record
from support import BUILD, events, facts

UNFINISHED = -1


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.hind"


def tally(path):
    return Counter((event["name"], event["duration"] != UNFINISHED) for event in events(path))


def thread_names(path):
    return {thread["tid"][0]: thread["name"][0] for thread in facts(path)["thread"]}


@pytest.mark.parametrize("sample", [BUILD / "samples/nvtx-pipeline", FAKE / "nvtx-pipeline-stand-in"])
def test_the_sample(out, sample):
    record(out, sample)
    threads = thread_names(out)
    assert Counter((event["kind"], event["name"], threads[event["tid"]]) for event in events(out)) == {
        **{("RANGE", name, "loader"): 40 for name in ("load", "read", "sort")},
        **{("RANGE", name, "trainer"): 40 for name in ("step", "wait for batch", "train")},
        ("SPAN", "batch in flight", "loader"): 40, ("MARK", "checkpoint", "trainer"): 4}
    end = facts(out)["run"][0]["end_ns"][0]
    assert all(0 < event["start"] <= event["start"] + event["duration"] < end for event in events(out))


@needs_toolkit
def test_every_feature(out):
    assert record(out, FAKE / "nvtx-features").stdout == "0 0 0 -1 0"
    found = {event["name"]: event for event in events(out)}
    assert {name: (event["kind"], event["attributes"], event.get("reading")) for name, event in found.items()} == {
        "wide €😀": ("RANGE", {}, None),
        "read": ("RANGE", {"domain": "io", "category": "disk", "color": "#ff00a0b0"}, -7),
        "big": ("MARK", {"category": "3", "payload": str(2**64 - 2)}, 2.0**64),
        "transfer": ("SPAN", {"domain": "io", "category": "disk"}, 1.5),
        "": ("MARK", {}, None)}
    wide, read = found["wide €😀"], found["read"]
    assert wide["start"] <= read["start"] <= wide["start"] + wide["duration"] <= read["start"] + read["duration"]
    assert list(thread_names(out).values()) == ["mäin"]


@pytest.mark.parametrize("scenario, number, status", [("quit", 3, 3)] + [
    ("raise", int(number), -number) for number in (signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL)])
def test_sudden_death_loses_nothing(out, scenario, number, status):
    record(out, SCENARIOS, scenario, number, status=status, cwd=out.parent)
    assert tally(out) == {("closed", True): 100, ("open range", False): 1, ("open span", False): 1,
                          ("last words", True): 1}
    assert facts(out)["ending"][0]["signal" if status < 0 else "exit_status"] == [number]


def test_more_threads_than_the_spool_has_chunks(out):
    record(out, SCENARIOS, "crowd", 1500)
    found = events(out)
    assert all(event["duration"] >= 0 for event in found) and gaps(out) == []
    assert Counter("own" if event["name"] == str(event["tid"]) else event["name"] for event in found) == {
        "own": 1500, "inner": 15000, "handed over": 1500}
    assert set(Counter(event["tid"] for event in found if event["name"] == "inner").values()) == {10}


def test_events_keep_their_names_across_segments(out):
    record(out, SCENARIOS, "ranges", 210_000)
    assert tally(out) == {("range", True): 210_000}


def test_fork_and_exec(out):
    record(out, SCENARIOS, "family", 0)
    assert tally(out) == {("parent", True): 1, ("before exec", False): 1, ("range", True): 2}
    parent, before, after = ({event["name"]: event for event in events(out)}[name]
                             for name in ("parent", "before exec", "range"))
    assert parent["pid"] != before["pid"] == after["pid"]
    assert (before.get("incarnation"), after["incarnation"]) == (None, 1)
    assert {entry["pid"][0]: entry["parent_pid"][0] for entry in facts(out)["process"]}[after["pid"]] == parent["pid"]


def test_children_have_their_own_ranks(out):
    record(out, "sh", "-c", 'for rank in 1 2 3; do RANK=$rank "$0" ranges $rank & done; wait', SCENARIOS)
    ranks = {entry["pid"][0]: entry["rank"][0] for entry in facts(out)["process"] if "rank" in entry}
    assert Counter(event["pid"] for event in events(out)) == ranks and len(ranks) == 3


def test_a_child_that_outlives_the_command_is_a_gap(out):
    # The child's input ends when the launcher does.
    script = 'exec 2>/dev/null; mkfifo said; tail --pid=$PPID -s 0.1 -f /dev/null | "$0" wait 0 >said & read -r _ <said'
    record(out, "sh", "-c", script, SCENARIOS, cwd=out.parent)
    assert ["still running" in text for text, _ in gaps(out)] == [True]
    assert len(events(out)) == 103


def test_overload_is_counted_exactly(out):
    record(out, SCENARIOS, "flood", 10_000)
    dropped = sum(count for text, count in gaps(out) if text.startswith("Events were dropped"))
    assert dropped > 0 and len(events(out)) + dropped == 10_001
    assert tally(out)["outer", False] == 1


def test_a_very_long_name_is_cut_visibly(out):
    record(out, SCENARIOS, "long-name", 100_000)
    assert tally(out) == {("x" * 8192, True): 1}
    assert gaps(out) == [("Names were cut to 8,192 bytes (1 of them).", None)]
