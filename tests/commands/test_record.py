"""`record` as a command: its status, its output file, its signals and the facts that it keeps."""

import os
import platform
import pty
import resource
import signal
import stat
import time

import pytest

from recording import COLLECT, SCENARIOS, gaps, notes, record, start_waiting
from support import BUILD, events, facts, hindsight_json, run, settings


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.hind"


def test_messages_spell_out_control_characters_and_keep_accents(tmp_path):
    path, spelt = tmp_path / "déjà\x1b[2J\u009b.hind", "déjà\\x1b[2J\\xc2\\x9b.hind"
    wrote, refused = record(path, "true").stderr, record(path, "true", status=2).stderr
    for told in (wrote, refused, run(COLLECT, "recover", path).stdout):
        assert spelt in told and "\x1b" not in told


def test_streams_arguments_and_status_pass_through(out):
    arguments = ["[a,b]", "", "--force", "--", "-o"]
    result = record(out, "sh", "-c", 'cat; printf "<%s>" "$@"; exit 7', "sh", *arguments, input="in", status=7)
    assert result.stdout == "in<[a,b]><><--force><--><-o>"
    assert result.stderr.endswith(f" to {out}.\n")
    assert facts(out)["ending"] == [{"exit_status": [7]}]
    assert "no-gpu-data" in notes(out) and "no GPU data" in result.stderr


def test_an_empty_capture_is_an_error_finding(out):
    record(out, "true")
    assert [note["severity"] for note in facts(out)["note"] if note["id"] == ["no-gpu-data"]] == [["ERROR"]]


def test_run_and_machine_are_described_without_secrets(out):
    before = time.time_ns()
    record(out, "true", "--token", "hunter2hunter2", cwd=out.parent,
           env={"RANK": "3", "WORLD_SIZE": "8", "SLURM_PROCID": "0", "NCCL_DEBUG": "INFO", "MY_KEY": "hunter2"})
    described = {key: values[0] for key, values in facts(out)["run"][0].items()}
    assert (described["rank"], described["world_size"]) == (3, 8)
    assert (described["host"], described["directory"]) == (platform.node(), str(out.parent))
    assert before < described["time_zero_ns"] < described["time_zero_ns"] + described["end_ns"] < time.time_ns()
    expected = {"kernel": platform.release(), "architecture": platform.machine(), "cpu_cores": str(os.cpu_count()),
                "os": platform.freedesktop_os_release()["PRETTY_NAME"], "env.NCCL_DEBUG": "INFO"}
    assert expected.items() <= settings(out).items()
    assert "hunter2" not in str(facts(out))


@pytest.mark.parametrize("arguments", [[], ["record"], ["record", "--", "true"],
                                       ["record", "-o", "x", "true"], ["record", "-o", "no/x", "--", "true"]])
def test_bad_usage(tmp_path, arguments):
    assert run(COLLECT, *arguments, status=2, cwd=tmp_path).stderr.startswith("hindsight: ")
    assert not list(tmp_path.iterdir())


def test_an_existing_output_is_kept_unless_a_forced_run_starts(out):
    out.write_text("precious" * 10000)
    assert "--force" in record(out, "true", status=2).stderr
    record(out, "no-such-program", flags=["--force"], status=127)
    assert out.read_text() == "precious" * 10000
    record(out, "true", flags=["--force"])
    assert gaps(out) == []


@pytest.mark.parametrize("program, status", [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_run_leaves_nothing(out, program, status):
    assert program in record(out, program, status=status, flags=["--spool", out.parent]).stderr
    assert not list(out.parent.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signals_are_passed_on_and_finish_the_file(out, number):
    with start_waiting(out, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as launcher:
        launcher.send_signal(number)
        assert launcher.wait(60) == -number
    assert facts(out)["ending"][0]["signal"] == [number]
    assert len(events(out)) == 103 and gaps(out) == []


@pytest.mark.parametrize("prefix", [[], ["setsid"]], ids=["same process group", "own process group"])
def test_ctrl_c_at_a_terminal(out, prefix):
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(COLLECT, [COLLECT, "record", "-o", out, "--", *prefix, SCENARIOS, "wait", "0"])
    with open(terminal, "r+b", buffering=0) as user:
        assert user.readline() == b"ready\r\n"
        user.write(b"\x03")
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    assert len(events(out)) == 103 and gaps(out) == []


def test_the_capture_grows_while_a_private_spool_is_in_use(out):
    with start_waiting(out, flags=["--spool", out.parent]):
        (spool,) = out.parent.glob("hindsight-*/*.spool")
        assert stat.S_IMODE(spool.parent.stat().st_mode) == 0o700
        assert {stat.S_IMODE(path.stat().st_mode) for path in spool.parent.iterdir()} == {0o600}
        deadline = time.monotonic() + 60
        while len(events(out)) < 101:
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert list(out.parent.iterdir()) == [out]


def test_no_room_for_the_spool_harms_only_the_capture(out):
    record(out, SCENARIOS, "ranges", 5, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)))
    assert ["A process was not recorded" in text for text, _ in gaps(out)] == [True]


def test_a_full_output_disk_does_not_stop_the_program():
    result = record("/dev/full", SCENARIOS, "quit", 5, flags=["--force"], status=5)
    assert "No space left" in result.stderr and "writing failed" in result.stderr


def test_the_library_exports_only_its_entry_points():
    library = BUILD / "lib/libhindsight-inject.so"
    symbols = run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
    assert symbols == ["InitializeInjection", "InitializeInjectionNvtx2"]
    needed = [text for text in run("readelf", "-d", library).stdout.splitlines() if "NEEDED" in text]
    assert needed and not [text for text in needed if "protobuf" in text or "zstd" in text or "cupti" in text]


def test_a_script_with_no_interpreter_line_runs(out, tmp_path):
    (tmp_path / "script").write_text('echo "$1"')
    (tmp_path / "script").chmod(0o755)
    assert record(out, tmp_path / "script", "a b").stdout == "a b\n"


def test_a_pipe_is_refused_as_the_capture(out):
    os.mkfifo(out)
    assert "must be a file" in record(out, "true", flags=["--force"], status=2).stderr


def test_every_line_can_be_read_back_and_searched(out):
    record(out, "seq", 100)
    lines = hindsight_json("stats", "logs", "--name", r"^\d+$", out)["logs"]
    assert [line["text"] for line in lines] == [str(number) for number in range(1, 101)]


def test_a_crash_behind_a_wrapper_script_is_a_warning(out):
    record(out, "sh", "-c", '"$0" "$@"; true', SCENARIOS, "quit", 5)
    findings = hindsight_json("report", out)["findings"]
    assert [finding["severity"] for finding in findings if finding["id"] == "unfinished-work"] == ["warning"]
