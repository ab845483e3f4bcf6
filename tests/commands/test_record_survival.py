"""What the capture holds when the program, the launcher or the disk fails, and what `recover` adds."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from live import STEPS, Live, annotations, output_lines, recover, spool_folders, wait_until
from recording import COLLECT, SCENARIOS, SCRIPTED, fake_gpu, gaps, line, needs_toolkit, record
from support import SANITIZED, events, facts, hindsight_json, run

OPENING = ["push:closed", "pop", "push:epoch", "start:request", "mark:last words", "say:about to die"]
OPENED = {("closed", True): 1, ("epoch", False): 1, ("request", False): 1, ("last words", True): 1}
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.hind"


def findings(path):
    report = hindsight_json("report", path)
    assert not report["complete"]
    return {finding["id"]: finding for finding in report["findings"]}


def expect_death(path, title):
    assert annotations(path) == OPENED and output_lines(path, "stdout") == ["about to die"]
    found = findings(path)
    assert title in found["abnormal-ending"]["title"] and "lost-data" not in found
    assert " ".join(found["unfinished-work"]["evidence"]).split('"')[1::2] == ["request", "epoch"]
    return found


@pytest.mark.parametrize("step, status, title", [("segfault:8", -signal.SIGSEGV, "SIGSEGV"),
                                                 ("abort", -signal.SIGABRT, "SIGABRT"), ("exit:3", 3, "status 3")])
def test_report_shows_a_crash(out, step, status, title):
    record(out, STEPS, *OPENING, step, status=status, cwd=out.parent, env={"ASAN_OPTIONS": "handle_segv=0",
                                                                           "TSAN_OPTIONS": "handle_segv=0"})
    expect_death(out, title)


def test_report_shows_a_kill_from_outside(out):
    with Live(out) as live:
        live.play(*OPENING[:-1])
        live.written("x")
        os.kill(events(out, "MARK")[0]["pid"], signal.SIGKILL)
        assert live.wait(60) == -signal.SIGKILL
    found = findings(out)
    assert annotations(out) == {**OPENED, ("x", True): 1} and "SIGKILL" in found["abnormal-ending"]["title"]
    assert "out-of-memory" not in found


@pytest.fixture
def memory_group():
    """A control group below this process's own, with 200 MB and no swap."""
    for controllers, path in (text.split(":", 2)[1:] for text in Path("/proc/self/cgroup").read_text().splitlines()):
        limits = {"memory": ["memory.limit_in_bytes", "memory.swappiness"], "": ["memory.max", "memory.swap.max"]}
        group = Path(f"/sys/fs/cgroup/{controllers}{path}/hindsight-test-{os.getpid()}")
        if controllers not in limits or not os.access(group.parent / limits[controllers][0], os.W_OK):
            continue
        group.mkdir()
        try:
            if (group / limits[controllers][0]).exists():
                for name, value in zip(limits[controllers], ("200000000", "0")):
                    (group / name).write_text(value)
                yield group
                return
        finally:
            wait_until(lambda: not (group / "cgroup.procs").read_text())
            group.rmdir()
    pytest.skip("making a memory control group is not permitted")


def test_report_shows_an_out_of_memory_kill(out, memory_group):
    record(out, STEPS, *OPENING, "memory:600", status=-signal.SIGKILL,
           preexec_fn=lambda: (memory_group / "cgroup.procs").write_text("0"))
    assert expect_death(out, "SIGKILL")["out-of-memory"]["severity"] == "error"


def test_a_killed_launcher_leaves_the_open_ranges_and_a_running_program(out):
    with Live(out) as live:
        live.play("push:outer", "start:span", "push:inner")
        live.written("early")
        live.play("pop")
        live.written("late")
        assert "still being recorded" in recover(out, status=2).stderr
        live.kill_launcher()
        before = {("early", True): 1, ("late", True): 1, ("inner", True): 1}
        assert annotations(out) == {**before, ("outer", False): 1, ("span", False): 1}
        assert ["hindsight recover" in text for text, _ in gaps(out)] == [True]

        live.play("pop", "push:after")
        assert "still writes" in recover(out, status=2).stderr
        live.end_program()
    assert "Removed the spool" in recover(out).stdout and spool_folders(out) == []
    assert annotations(out) == {**before, ("outer", True): 1, ("span", False): 1, ("after", False): 1}
    assert output_lines(out) == ["done"] * 5
    assert ["how the run ended" in text for text, _ in gaps(out)] == [True] and "ending" not in facts(out)
    contents = out.read_bytes()
    assert "already closed" in recover(out).stdout and out.read_bytes() == contents


def test_every_prefix_has_each_range_once(out):
    with Live(out) as live:
        live.play("push:a", "start:b")
        live.written("1")
        start = out.stat().st_size
        live.play("pop", "push:c", "end:b")
        live.written("2")
    contents, cut = out.read_bytes(), out.with_name("cut.hind")
    for size in sorted(random.Random(1).sample(range(start, len(contents)), 60)):
        cut.write_bytes(contents[:size])
        names = Counter(name for name, _ in annotations(cut).elements())
        assert names["a"] == names["b"] == 1 and max(names.values()) == 1, size


def test_a_program_with_no_launcher_never_waits_and_its_losses_are_counted(out):
    trace = out.with_name("sleeps.txt")
    watch = ["strace", "-o", trace, "-e", "trace=nanosleep,clock_nanosleep"] if shutil.which("strace") else []
    with Live(out, command=[*watch, STEPS, "input"], env={"ASAN_OPTIONS": "detect_leaks=0"}) as live:
        live.written("first")
        live.kill_launcher()
        live.play("marks:40000")
        live.end_program()
    assert not watch or "sleep" not in trace.read_text()
    recover(out)
    (gap,) = [gap for gap in facts(out)["gap"] if "events" in gap]
    marks = events(out, "MARK")
    assert len(marks) + gap["events"][0] == 40_001
    assert max(event["start"] for event in marks) < gap["start_ns"][0] < gap["end_ns"][0]


def kill_at(call, number):
    """A prefix that kills its command as it is about to make a system call for the nth time."""
    return ["strace", "-o", os.devnull, "-e", f"trace={call}", "-e", f"inject={call}:signal=KILL:when={number}"]


@needs_strace
@pytest.mark.parametrize("seed", range(int(os.environ.get("HINDSIGHT_KILL_POINTS", 10))))
def test_recovery_adds_everything_exactly_once(out, seed):
    chance = random.Random(seed)
    # A checkpoint is a pwritev, a marker and its frames are a write each, and madvise comes amid reading.
    call, first, last = [("write", 8, 20), ("pwritev", 2, 5), ("madvise", 18, 28), ("write", 8, 20),
                         ("rt_sigtimedwait", 8, 80)][seed % 5]
    if SANITIZED and call == "write":
        pytest.skip("a sanitizer's own writes would use up the count")
    result = subprocess.run([*kill_at(call, chance.randint(first, last)), COLLECT, "record", "-o", out, "--spool",
                             out.parent, "--", STEPS, "push:never ends", "outlive:1000000"],
                            capture_output=True, text=True, timeout=120)
    assert result.returncode == -signal.SIGKILL
    counts = map(int, result.stdout.splitlines()[-1].split()[1:])
    expected = {("never ends", False): 1, ("span first", True): 1}
    for thread, count in enumerate(counts):
        expected |= {(f"inner {thread} {number}", True): 1 for number in range(count)}
        expected |= {(f"{kind} {thread} {number}", True): 1 for number in range(0, count, 100)
                     for kind in ("outer", "span")}

    subprocess.run([*kill_at(*chance.choice([("write", 1), ("write", 2), ("write", 3), ("write", 5), ("pwritev", 1),
                                             ("unlink", 1)])), COLLECT, "recover", out], capture_output=True)
    recover(out)
    assert annotations(out) == expected and spool_folders(out) == []
    assert output_lines(out) == result.stdout.splitlines()
    assert {gap["cause"][0] for gap in facts(out)["gap"]} == {"CUT_SHORT"}


def test_the_capture_leads_to_its_spool_before_the_program_starts(out):
    record(out, "sh", "-c", 'kill -STOP $PPID; cp "$0" "$0.early"; kill -CONT $PPID', out)
    assert facts(f"{out}.early")["run"][0]["command"][0] == "sh"


@pytest.mark.parametrize("seed", range(int(os.environ.get("HINDSIGHT_RANDOM_KILLS", 8))))
def test_a_kill_at_any_moment_loses_nothing_that_had_finished(out, seed):
    launcher = subprocess.Popen([COLLECT, "record", "-o", out, "--spool", out.parent, "--", "sh", "-c",
                                 'echo $$; exec "$0" outlive:1000000', STEPS],
                                stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, start_new_session=True)
    program = int(launcher.stdout.readline())
    time.sleep(0.7 * random.Random(seed).random() ** 6)
    for victim in [[program], [launcher.pid], [program, launcher.pid], [-launcher.pid]][seed % 4]:
        os.kill(victim, signal.SIGKILL)
    # A line's number says that all of its thread's earlier ranges had ended.
    lines = [text.split() for text in launcher.stdout if text.startswith("line") and text.endswith("\n")]
    promised = {thread: int(number) for _, thread, number in lines}
    launcher.wait()
    wait_until(lambda: subprocess.run([COLLECT, "recover", out], capture_output=True).returncode == 0)

    rows = hindsight_json("sql", "SELECT substr(name, 7, 1) AS thread, count(*) AS count, count(end_ns) AS ended, "
                          "count(DISTINCT name) AS names, max(CAST(substr(name, 9) AS INTEGER)) AS last "
                          "FROM ranges WHERE name LIKE 'inner%' GROUP BY 1", out)["rows"]
    assert all(row["count"] == row["names"] == row["last"] + 1 <= row["ended"] + 1 for row in rows)
    ended = {row["thread"]: row["ended"] for row in rows}
    assert all(ended.get(thread, 0) >= number for thread, number in promised.items())
    assert spool_folders(out) == [] and not hindsight_json("report", out)["complete"]


@needs_toolkit
def test_recovery_keeps_driver_calls_that_were_held_back(out):
    with Live(out, command=[SCRIPTED], env=fake_gpu()) as live:
        def send(*lines):
            live.stdin.write("".join(lines))
            live.stdin.flush()

        send(line("driver", cbid=307, start=10, end=20, correlation=1))
        wait_until(lambda: out.exists() and out.stat().st_size > 0 and events(out, "DRIVER_CALL"))
        live.kill_launcher()
        send(line("driver", cbid=307, start=40, end=50, correlation=2),
             line("runtime", cbid=211, start=30, end=60, correlation=2),
             line("kernel", name="k", start=70, end=80, correlation=2))
        live.end_program()
    recover(out)
    assert sorted((event["kind"], event["correlation"]) for event in events(out) if "correlation" in event) == [
        ("DRIVER_CALL", 1), ("KERNEL", 2), ("RUNTIME_CALL", 2)]


@pytest.fixture
def orphaned(out):
    """A recording whose program went on a little after its launcher was killed."""
    with Live(out) as live:
        live.play("push:old")
        live.written("written")
        live.kill_launcher()
        live.play("mark:in spool")
        live.end_program()
    return out


def test_recovery_without_the_spool_drops_a_torn_tail(orphaned):
    shutil.rmtree(*spool_folders(orphaned))
    with orphaned.open("ab") as file:
        file.write(bytes(5000))
    assert "torn tail" in (account := recover(orphaned).stdout) and "spool is gone" in account
    assert annotations(orphaned) == {("old", False): 1, ("written", True): 1} and len(gaps(orphaned)) == 1
    run("zstd", "-t", orphaned)


def with_own_mounts(script, *arguments):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("making a mount namespace needs root")
    return run("unshare", "--mount", "sh", "-ec", script, *arguments)


@pytest.mark.parametrize("cause", ["another boot id", "checkpoints that never reached the disk"])
def test_recovery_after_a_simulated_reboot(orphaned, cause):
    if cause == "another boot id":
        orphaned.with_name("id").write_text("another\n")
        result = with_own_mounts('mount --bind "$1" /proc/sys/kernel/random/boot_id; "$0" recover "$2"',
                                 COLLECT, orphaned.with_name("id"), orphaned)
    else:
        for checkpoint in orphaned.parent.glob("hindsight-*/checkpoint-*"):
            checkpoint.write_bytes(bytes(checkpoint.stat().st_size))
        result = recover(orphaned)
    assert "as after a reboot" in result.stdout and spool_folders(orphaned) == []
    assert annotations(orphaned) == {("old", False): 1, ("written", True): 1, ("in spool", True): 1}


@pytest.mark.parametrize("size", ["4k", "50m"], ids=["from the start", "while it runs"])
def test_a_full_spool_disk_never_harms_the_program(out, size):
    (disk := out.with_name("disk")).mkdir()
    script = ('mount -t tmpfs -o size=$4 none "$2"; "$0" record -o "$1" --spool "$2" -- "$3" mark:first '
              '"run:cat /dev/zero >$2/filler 2>&-" marks:20000 say:alive')
    assert with_own_mounts(script, COLLECT, out, disk, STEPS, size).stdout == "alive\n"
    assert facts(out)["ending"] == [{"exit_status": [0]}]
    assert gaps(out) and all("No space left" in text for text, _ in gaps(out))
    assert len(events(out, "MARK")) == (0 if size == "4k" else 20_001)


def test_workers_of_a_program_with_no_launcher_do_not_fill_the_disk(out):
    script = '"$0" input; for _ in $(seq 60); do "$0" mark:worker; done'
    with Live(out, command=["sh", "-c", script, STEPS]) as live:
        live.written("first")
        live.kill_launcher()
        live.end_program()
    spools = len(list(out.parent.glob("hindsight-*/*.spool")))
    recover(out)
    assert 20 < spools < 32 and annotations(out)["worker", True] == spools - 1
    assert sum("after the recorder had been killed" in text for text, _ in gaps(out)) == 1


def test_recovery_on_a_full_disk_can_be_repeated(orphaned):
    size = orphaned.stat().st_size + 50
    recover(orphaned, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
    recover(orphaned)
    assert annotations(orphaned) == {("old", False): 1, ("written", True): 1, ("in spool", True): 1}


def test_recovery_removes_only_a_spool(orphaned):
    (spool,) = spool_folders(orphaned)
    shutil.rmtree(spool)
    spool.mkdir()
    (spool / "notes.txt").write_text("mine")
    recover(orphaned)
    assert (spool / "notes.txt").exists()


@pytest.mark.parametrize("contents", [None, b"", b"not a capture"])
def test_recovery_refuses_other_files(out, contents):
    if contents is not None:
        out.write_bytes(contents)
    assert str(out) in recover(out, status=2).stderr
    assert contents == (out.read_bytes() if out.exists() else None)


def test_recording_resumes_when_the_disk_has_room_again(out):
    with Live(out, "--no-output", stderr=subprocess.PIPE) as live:
        live.play("push:spans the gap")
        live.written("before")
        unlimited = resource.prlimit(live.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(live.pid, resource.RLIMIT_FSIZE, (out.stat().st_size + 40, unlimited[1]))
        live.play("marks:50000")
        assert "cannot be written" in live.stderr.readline()
        resource.prlimit(live.pid, resource.RLIMIT_FSIZE, unlimited)
        live.written("after")
        live.play("pop")
    assert live.returncode == 0 and annotations(out)["spans the gap", True] == 1
    lost = facts(out)["gap"]
    assert all(gap["cause"] == ["DROPPED"] and gap["start_ns"] <= gap["end_ns"] for gap in lost)
    # The count includes any telemetry of that time.
    assert 50_002 <= len(events(out, "MARK")) + sum(gap["events"][0] for gap in lost) < 51_000


@needs_strace
def test_the_capture_is_synced_by_a_thread_that_does_not_drain(out):
    trace = out.with_name("calls.txt")
    run("strace", "-f", "-y", "-o", trace, "-e", "trace=fdatasync,write", COLLECT, "record", "-o", out, "--", "sleep",
        1.2, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    threads = {call: [text.split()[0] for text in trace.read_text().splitlines() if f" {call}(" in text
                      and str(out) in text] for call in ("fdatasync", "write")}
    assert len(threads["fdatasync"]) >= 2 and not set(threads["fdatasync"]) & set(threads["write"])


def test_a_thousand_threads_lose_nothing(out):
    record(out, SCENARIOS, "crowd", 1000)
    found = annotations(out)
    assert sum(found.values()) == 12_000 and all(ended for _, ended in found) and gaps(out) == []


@pytest.mark.parametrize("begin, end", [("push", "pop"), ("start", "end")])
def test_too_many_open_ranges_are_kept_as_unfinished(out, begin, end):
    names = [f"{number} " + "." * 1000 for number in range(5000)]
    steps = [f"{begin}:{name}\n" for name in names]
    record(out, STEPS, "input", input="".join(steps))
    assert annotations(out) == {(str(number), False): 1 for number in range(5000)} and gaps(out) == []

    record(out, STEPS, "input", flags=["--force"], input="".join(steps + [f"{end}:{name}\n" for name in names]))
    found = annotations(out)
    assert sorted(int(name) for name, _ in found.elements()) == list(range(5000))
    assert sum(count for _, count in gaps(out)) == sum(not ended for _, ended in found) > 0


def test_the_spool_avoids_memory_file_systems(out):
    chosen = record(out, "sh", "-c", 'echo "$HINDSIGHT_SPOOL"', env={"TMPDIR": "/dev/shm"}).stdout.strip()
    assert chosen.startswith("/") and not chosen.startswith("/dev/shm") and not Path(chosen).exists()
    assert "--spool" in record(out, "true", flags=["--force", "--spool", out / "no"], status=2).stderr
