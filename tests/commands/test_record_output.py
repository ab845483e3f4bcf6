"""The program's streams behave as without `record`, and its output becomes log events."""

import fcntl
import os
import pty
import random
import re
import select
import shlex
import signal
import struct
import subprocess
import sys
import termios

import pytest

from live import Live, output_lines, wait_until
from recording import COLLECT, gaps, notes, record
from support import events, facts, run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.hind"


def python(source):
    return [sys.executable, "-c", "import os, signal, sys, termios, time, tty\n" + source]


def recorded(path, *command, flags=()):
    """The command line for a shell."""
    return shlex.join(map(str, [COLLECT, "record", "-o", path, *flags, "--", *command]))


def test_lines_are_recorded_by_stream_and_in_time(out):
    result = record(out, "sh", "-c", r'echo one; echo two >&2; printf "\n\033[31mthree\033[0m\r\nno end"')
    assert result.stdout == "one\n\n\033[31mthree\033[0m\nno end" and result.stderr.startswith("two\n")
    assert (output_lines(out, "stdout"), output_lines(out, "stderr")) == (["one", "three", "no end"], ["two"])
    assert all(0 < event["start"] < facts(out)["run"][0]["end_ns"][0] + 10**9 for event in events(out, "LOG")
               if event["name"] in ("one", "two"))


def test_secrets_are_masked_across_reads_and_colours_but_passed_on(out):
    text = "password=hunter2 and \033[1mhf_abcdefghijklmnopqrstuvwxyz0123\033[0m\n"
    result = record(out, *python("for byte in sys.stdin.buffer.read(): os.write(1, bytes([byte])); time.sleep(0.001)"),
                    input=text)
    assert result.stdout == text and output_lines(out) == ["password=*** and ***"]


def test_a_progress_bar_is_thinned_but_its_last_state_is_kept(out):
    record(out, *python(r"for step in range(5001): os.write(1, b'\r%d' % step)" + "\nprint()"))
    lines = output_lines(out)
    assert lines[-1] == "5000" and len(lines) < 100 and gaps(out) == []


def test_a_very_long_line_is_cut_and_measured(out):
    assert len(record(out, *python("print('x' * 30_000_000); print('next')")).stdout) == 30_000_006
    assert [(event["name"], event.get("bytes")) for event in events(out, "LOG")
            if event["attributes"]["source"] == "stdout"] == [("x" * 8192, 30_000_000), ("next", None)]
    assert "long-lines" in notes(out)


def test_a_flood_passes_whole_and_its_end_is_kept(out):
    assert record(out, "seq", 2_000_000).stdout == run("seq", 2_000_000).stdout
    kept = list(map(int, output_lines(out)))
    assert kept == sorted(set(kept)) and kept[:1000] == list(range(1, 1001)) and kept[-1] == 2_000_000
    assert len(kept) + sum(count for _, count in gaps(out)) == 2_000_000


def test_binary_data_passes_unchanged(out):
    data = random.Random(0).randbytes(1_000_000)
    assert subprocess.run(recorded(out, "cat"), shell=True, input=data, capture_output=True).stdout == data


def test_streams_to_one_file_keep_their_order(out):
    log = out.with_name("log.txt")
    run("sh", "-c", recorded(out, *python(r"for n in range(3000): os.write(1 + n % 2, b'%d\n' % n)")) + f" >{log} 2>&1")
    expected = list(map(str, range(3000)))
    assert log.read_text().splitlines()[:3000] == output_lines(out) == expected


def test_a_closed_reader_gives_the_program_sigpipe(out):
    result = run("bash", "-c", recorded(out, "yes") + ' | head -1; echo "${PIPESTATUS[0]}"')
    assert result.stdout == "y\n141\n" and facts(out)["ending"][0]["signal"] == [signal.SIGPIPE]


def test_closed_streams_stay_closed(out):
    probe = "[ ! -e /dev/fd/0 ] && [ ! -e /dev/fd/1 ] && [ ! -e /dev/fd/2 ] && exit 9"
    run("sh", "-c", recorded(out, "sh", "-c", probe) + " <&- >&- 2>&-", status=9)
    assert facts(out)["ending"] == [{"exit_status": [9]}] and gaps(out) == []


def test_the_program_inherits_nothing_of_ours(out):
    probe = ["sh", "-c", "ls /proc/$$/fd; ulimit -n; grep -E 'Sig(Blk|Ign)' /proc/self/status | cut -c 1-8,18-"]
    assert record(out.parent, *probe, flags=["--repeat", 2]).stdout == 2 * run(*probe).stdout


def test_a_full_disk_behind_the_output_does_not_kill_the_program(out):
    result = run("sh", "-c", recorded(out, "seq", 100_000) + " >/dev/full", status=1)
    assert "output cannot be written" in result.stderr


def test_no_output_leaves_the_streams_alone(out):
    log = out.with_name("log.txt")
    run("sh", "-c", recorded(out, "sh", "-c", "[ -f /dev/stdout ] && echo file", flags=["--no-output"]) + f" >{log}")
    assert log.read_text() == "file\n" and output_lines(out) == [] and "output-off" in notes(out)


def test_last_words_after_a_signal_to_the_whole_group(out):
    script = "trap 'echo last words; exit 5' TERM; echo ready; while :; do sleep 0.01; done"
    with Live(out, command=["sh", "-c", script], start_new_session=True) as live:
        assert live.stdout.readline() == "ready\n"
        os.killpg(live.pid, signal.SIGTERM)
        assert live.stdout.readline() == "last words\n" and live.wait(60) == 5
    assert "last words" in output_lines(out)


class Terminal:
    """An interactive shell on a terminal of 30 rows and 100 columns."""

    def __init__(self):
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            for number in (signal.SIGINT, signal.SIGTSTP, signal.SIGPIPE):
                signal.signal(number, signal.SIG_DFL)
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], {**os.environ, "PS1": "$ ", "HISTFILE": ""})
        self.unread = b""
        self.resize(30, 100)
        self.expect(rb"\$ ")

    def resize(self, rows, columns):
        fcntl.ioctl(self.descriptor, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def start(self, path, source):
        script = path.with_name("program.py")
        script.write_text(python(source)[-1])
        self.type(recorded(path, sys.executable, script) + "\n")

    def expect(self, pattern):
        while not (match := re.search(pattern, self.unread)):
            assert select.select([self.descriptor], [], [], 30)[0], self.unread
            self.unread += os.read(self.descriptor, 65536)
        self.unread = self.unread[match.end():]
        return match

    def is_canonical(self):
        return termios.tcgetattr(self.descriptor)[3] & termios.ICANON

    def status(self):
        self.expect(rb"\$ ")
        self.type("echo status $?\n")
        return int(self.expect(rb"status (\d+)\r")[1])


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    os.close(terminal.descriptor)
    os.waitpid(terminal.pid, 0)


def test_a_terminal_stays_a_terminal(out, terminal):
    terminal.start(out, r"""
print("terminals", *map(os.isatty, range(3)), *os.get_terminal_size())
os.write(1, b"<" + b"a\nb\r\n" * 3000 + b">\n")
print("got", input())
sys.exit(4)""")
    terminal.expect(rb"terminals True True True 100 30\r\n")
    assert terminal.expect(rb"<([^>]*)>")[1] == b"a\r\nb\r\r\n" * 3000
    terminal.type("hello\n")
    terminal.expect(rb"got hello\r\n")
    assert terminal.status() == 4 and output_lines(out)[-1] == "got hello"


def test_a_new_size_reaches_the_program(out, terminal):
    terminal.start(out, """
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
print("ready")
while signal.sigwait([signal.SIGWINCH]) and tuple(os.get_terminal_size()) != (55, 11): pass""")
    terminal.expect(b"ready")
    terminal.resize(11, 55)
    assert terminal.status() == 0


@pytest.mark.parametrize("descriptor", [0, 1], ids=["through input", "through output, as curses does"])
def test_raw_mode(out, terminal, descriptor):
    terminal.start(out, rf"""
before = termios.tcgetattr({descriptor})
tty.setraw({descriptor})
os.write(1, b"raw\n.")
key = os.read(0, 1)
termios.tcsetattr({descriptor}, termios.TCSADRAIN, before)
print("key", key[0])
input()""")
    terminal.expect(rb"raw\n\.")
    terminal.type("\x03")
    terminal.expect(rb"key 3\r\n")
    assert terminal.is_canonical()
    terminal.type("\n")
    assert terminal.status() == 0


def test_ctrl_z_fg_and_ctrl_c(out, terminal):
    terminal.start(out, """
signal.signal(signal.SIGINT, lambda *_: (os.write(1, b"interrupted\\n"), time.sleep(0.1), sys.exit(6)))
print("ready")
while True: print("got", input())""")
    terminal.expect(b"ready")
    terminal.type("\x1a")
    terminal.expect(b"Stopped")
    assert terminal.status() == 128 + signal.SIGTSTP
    terminal.type("fg\n")
    wait_until(lambda: os.tcgetpgrp(terminal.descriptor) != terminal.pid)
    terminal.type("again\n")
    terminal.expect(b"got again")
    terminal.type("\x03")
    assert terminal.status() == 6 and output_lines(out) == ["ready", "got again", "interrupted"]


def test_a_program_that_suspends_itself_gives_the_shell_back(out, terminal):
    terminal.start(out, "os.kill(os.getpid(), signal.SIGTSTP); print('continued')")
    terminal.expect(b"Stopped")
    terminal.type("fg\n")
    terminal.expect(b"continued")
    assert terminal.status() == 0
