"""Runs the built programs for the tests in this folder."""

import ast
import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HINDSIGHT_BUILD", ROOT / "build"))
HINDSIGHT = BUILD / "bin/hindsight"
CORPUS = Path(os.environ.get("HINDSIGHT_CORPUS", ROOT.parent / "shared/corpus")) / "traces"
_CACHE = BUILD / "CMakeCache.txt"  # The fuzzers' seeds are made without this build.
SANITIZED = _CACHE.exists() and "HINDSIGHT_SANITIZE:STRING=address" in _CACHE.read_text()

# Newer Pythons' readline exports a width behind the back of os.environ, and reports would wrap at it.
os.environ.pop("COLUMNS", None)
os.unsetenv("COLUMNS")

# GCC 12's LeakSanitizer crashes on a loaded library's thread-local data at certain addresses.
os.environ.setdefault("LSAN_OPTIONS", "intercept_tls_get_addr=0")


def _path_without_nsys(mirrors):
    """PATH, with each folder that holds an `nsys` replaced by one of links to its other files."""
    folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    for at, folder in enumerate(map(Path, folders)):
        if os.path.lexists(folder / "nsys"):
            mirror = Path(tempfile.mkdtemp(dir=mirrors))
            mirror.chmod(0o755)
            for name in set(os.listdir(folder)) - {"nsys"}:
                (mirror / name).symlink_to(folder.absolute() / name)
            folders[at] = str(mirror)
    return os.pathsep.join(folders)


# Hindsight runs the nsys on PATH, and no test may run a real one.
_MIRRORS = tempfile.TemporaryDirectory()
os.chmod(_MIRRORS.name, 0o755)
os.environ["PATH"] = _path_without_nsys(_MIRRORS.name)


def corpus_files(pattern):
    """Parameters for each matching corpus file, or one that skips visibly."""
    found = [pytest.param(path, id=path.name) for path in sorted(CORPUS.glob(pattern))]
    return found or [pytest.param(None, marks=pytest.mark.skip(reason="the trace corpus is absent"))]


def corpus_file(name):
    if not (CORPUS / name).exists():
        pytest.skip("the trace corpus is absent")
    return CORPUS / name


def run(*command, status=0, **options):
    result = subprocess.run([str(part) for part in command], capture_output=True, encoding="utf-8",
                            errors="surrogateescape", timeout=300, **options)
    assert result.returncode == status, result.stderr
    return result


def hindsight(*arguments, **options):
    return run(HINDSIGHT, *arguments, **options)


def hindsight_json(*arguments, **options):
    return json.loads(hindsight(*arguments, "--format", "json", **options).stdout)


def is_background(event):
    """Whether it is the program's output, or from the machine, where it depends on timing and on what else runs."""
    if event["kind"] == "SAMPLE":
        return event["name"].startswith(("host.", "gpu."))
    return event["kind"] == "LOG" and event["attributes"].get("source") in ("kernel", "nvml", "stdout", "stderr")


def events(path, kind=None):
    """Every event as a dict, without the fields that are unknown. Those in the background need their `kind`."""
    lines = run(BUILD / "tests/dump-events", path).stdout.split("\n")[:-1]
    return [event for event in map(json.loads, lines)
            if (event["kind"] == kind if kind else not is_background(event))]


def decode(capture_bytes):
    """A serialised hind.Capture as nested dicts, read by protoc. Every field is a list of its values."""
    text = subprocess.run(["protoc", "--decode=hind.Capture", "formats/capture.proto"], cwd=ROOT,
                          input=capture_bytes, capture_output=True, check=True).stdout.decode()
    stack = [{}]
    for line in map(str.strip, text.splitlines()):
        if line == "}":
            stack.pop()
        elif line.endswith(" {"):
            stack.append({})
            stack[-2].setdefault(line[:-2], []).append(stack[-1])
        else:
            key, value = line.split(": ", 1)
            if value.startswith('"'):
                value = ast.literal_eval("b" + value).decode(errors="surrogateescape")
            elif value.lstrip("-").isdigit():
                value = int(value)
            stack[-1].setdefault(key, []).append(value)
    return stack[0]


def facts(path):
    """The settled facts of the input's first origin, in the form that `decode` gives."""
    dumped = subprocess.run([BUILD / "tests/dump-events", "--facts", path], capture_output=True, check=True)
    return decode(dumped.stdout)["chunk"][0]["facts"][0]


def settings(path):
    return {entry["key"][0]: entry["value"][0] for entry in facts(path).get("environment", [])}
