"""Helpers for the tests of `record`."""

import os
import subprocess

import pytest

from support import BUILD, facts, run

COLLECT = BUILD / "bin/hindsight-collect"
FAKE = BUILD / "tests/fake"
SCENARIOS = FAKE / "nvtx-scenarios"
SCRIPTED = FAKE / "scripted-cuda"
CUPTIS = sorted(FAKE.glob("libfake-cupti-*.so")) or [FAKE / "libfake-cupti-0.so"]

needs_toolkit = pytest.mark.skipif(not SCRIPTED.exists(), reason="built without the CUDA Toolkit")


def record(path, *command, flags=(), env=None, **options):
    return run(COLLECT, "record", "-o", path, *flags, "--", *command, env={**os.environ, **(env or {})}, **options)


def start_waiting(path, flags=(), **options):
    """Records a program that has left ranges open and waits for its input to end."""
    launcher = subprocess.Popen([COLLECT, "record", "-o", path, *flags, "--", SCENARIOS, "wait", "0"],
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
    assert launcher.stdout.readline() == b"ready\n"
    return launcher


def line(verb, **fields):
    return "\t".join([verb] + [f"{key}={value}" for key, value in fields.items()]) + "\n"


def fake_gpu(cupti=CUPTIS[0]):
    return {"HINDSIGHT_CUPTI": str(cupti), "LD_LIBRARY_PATH": str(FAKE)}


def play(path, script, env=None, **options):
    """Records a script on the fake driver and CUPTI."""
    return record(path, SCRIPTED, input="".join(script), env={**fake_gpu(), **(env or {})}, **options)


def gaps(path):
    return [(gap["text"][0], gap.get("events", [None])[0]) for gap in facts(path).get("gap", [])]


def notes(path):
    return {note["id"][0]: note["text"][0] for note in facts(path).get("note", [])}


def severity(path, note_id):
    (found,) = [note["severity"][0] for note in facts(path)["note"] if note["id"] == [note_id]]
    return found
