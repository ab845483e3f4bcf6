"""Helpers for the tests of hardware counters. Every counter value in them is simulated."""

import functools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from recording import COLLECT, CUPTIS, FAKE, fake_gpu, line, play
from support import SANITIZED, events, run

needs_counters = pytest.mark.skipif(
    SANITIZED or not (CUPTIS[0].exists() and b"cuptiRangeProfilerStart" in CUPTIS[0].read_bytes()),
    reason="CUPTI's host library does not load under ASan" if SANITIZED
    else "built without a CUDA Toolkit that has the range profiler")

DURATION, READ = "gpu__time_duration.sum", "dram__bytes_read.sum"
SHAPE = dict(grid_x=80, grid_y=2, grid_z=1, block_x=128, block_y=1, block_z=1, registers=40, shared_bytes=3072,
             dynamic_shared_bytes=1024, local_bytes=16, stream=7, context=1)


@functools.cache
def real_cupti():
    linked = run("ldd", CUPTIS[0]).stdout
    return next(Path(text.split()[2]) for text in linked.splitlines() if "libcupti.so" in text)


@functools.cache
def host_only_cupti():
    """The real CUPTI with an empty libnvperf_target.so, which takes 100 MB to load and which the fake replaces."""
    folder = tempfile.TemporaryDirectory()
    shutil.copy(real_cupti(), folder.name)
    shutil.copy(FAKE / "libfake-library.so", Path(folder.name, "libnvperf_target.so"))
    Path(folder.name, "libnvperf_host.so").symlink_to(real_cupti().resolve().with_name("libnvperf_host.so"))
    return folder


def quick_fake_gpu():
    return {**fake_gpu(), "LD_LIBRARY_PATH": f"{FAKE}:{host_only_cupti().name}"}


def launch(number, name, values=None, **fields):
    """Launch number N starts N microseconds into the program. By default it reads 1000 N bytes in 600 ns."""
    values = {DURATION: 600, READ: 1000 * number} if values is None else values
    text = values if isinstance(values, str) else ",".join(f"{metric}:{value}" for metric, value in values.items())
    return line("launch", **{"name": name, "correlation": number, "start": 1000 * number, "end": 1000 * number + 700,
                             "values": text, **SHAPE, **fields})


def count(path, script, *flags, env=None, **options):
    """Records a script. The fake's log of calls is then in `calls` beside the capture."""
    return play(path, script, flags=flags or ["--counters", "basic"],
                env={**quick_fake_gpu(), "FAKE_COUNTERS_FOLDER": str(path.parent), **(env or {})}, **options)


def calls(path):
    return (path.parent / "calls").read_text().splitlines()


def readings(path, metric=READ):
    """By correlation."""
    rows = [(row["correlation"], row["reading"]) for row in events(path, "KERNEL_COUNTER") if row["name"] == metric]
    assert len(dict(rows)) == len(rows)
    return dict(rows)


def replayed(path):
    return sorted(row["correlation"] for row in events(path, "KERNEL") if row["attributes"].get("replayed") == "1")


def counters(*arguments, env=None, **options):
    env = quick_fake_gpu() if env is None else env
    return run(COLLECT, "counters", *arguments, env={**os.environ, **env}, **options)
