"""Recordings that a test steers while they run."""

import os
import subprocess
import time
from collections import Counter

from recording import COLLECT, FAKE
from support import events, run

STEPS = FAKE / "nvtx-steps"
UNFINISHED = -1


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def annotations(path):
    """Counts each NVTX event by its name, without padding, and by whether it ended."""
    return Counter((event["name"].rstrip(" ."), event["duration"] != UNFINISHED) for event in events(path)
                   if event["kind"] in ("RANGE", "SPAN", "MARK"))


def output_lines(path, source=None):
    found = [event for event in events(path, "LOG") if event["attributes"]["source"] in ("stdout", "stderr")]
    return [event["name"] for event in found if source in (None, event["attributes"]["source"])]


def spool_folders(path):
    return list(path.parent.glob("hindsight-*"))


def recover(path, status=0, **options):
    return run(COLLECT, "recover", path, status=status, **options)


class Live(subprocess.Popen):
    """Records nvtx-steps, with the spool beside the capture. `play` returns once the steps are done."""

    def __init__(self, path, *flags, command=(STEPS, "input"), env=None, **options):
        self.path = path
        super().__init__([COLLECT, "record", "-o", path, "--spool", path.parent, *flags, "--", *command],
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={**os.environ, **(env or {})},
                         **options)

    def play(self, *steps):
        self.stdin.write("".join(f"{step}\n" for step in [*steps, "say:done"]))
        self.stdin.flush()
        assert self.stdout.readline() == "done\n"

    def written(self, name):
        """Marks the present and waits until the capture has it."""
        self.play(f"mark:{name}")
        wait_until(lambda: self.path.stat().st_size > 0 and (name, True) in annotations(self.path))

    def kill_launcher(self):
        self.kill()
        self.wait()

    def end_program(self):
        self.stdin.close()
        return self.stdout.read()
