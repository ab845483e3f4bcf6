#!/usr/bin/env python3
"""Remakes the simulated captures: the real collector records a scripted training loop on the fake GPU.

After the simulated driver upgrade, attention uses more registers and is slower, and one matrix
kernel is replaced. Usage: samples/captures/regenerate.py [BUILD_FOLDER]
"""

import itertools
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
STEPS = 30
LAYERS = 6

# CUPTI's ids for these runtime calls.
LAUNCH, COPY_ASYNC, STREAM_SYNCHRONIZE = 211, 41, 131
HOST_TO_DEVICE = dict(direction=1, source=2, destination=3)
DEVICE_TO_HOST = dict(direction=2, source=3, destination=2)


class Kernel(NamedTuple):
    name: str
    microseconds: int
    grid: int
    block: int
    registers: int
    shared_bytes: int = 0


def gemm(tile: str, microseconds: int, grid: int) -> Kernel:
    name = f"_ZN3sim4gemmINS_4TileI{tile}EE6__halffNS_8EpilogueINS_4BiasEEEEEvNS_6ParamsIT0_EE"
    return Kernel(name, microseconds, grid, 256, 128, 49152)


NORM = Kernel("_ZN3sim10layer_normI6__halffLi4EEEvPKT_PS2_PT0_i", 38, 4096, 128, 40)
GELU = Kernel("_ZN3sim11elementwiseILi4ENS_4GeluI6__halfEESt5arrayIPcLm2EEEEviT0_T1_", 52, 16384, 128, 28)
ADAM = Kernel("_ZN3sim12multi_tensorINS_4AdamIfLi4EEEJffffEEEvNS_10TensorListET_DpT0_", 610, 320, 512, 56)
ATTENTION = Kernel("_ZN3sim9attentionINS_6TraitsILi64ELi128ELi128E6__halfEELb1EEEvNS_6ParamsIT_EE",
                   420, 1024, 128, 96, 32768)


class Script:
    """One thread feeding one stream."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines = ["device\tname=Simulated GPU"]
        self.cpu = self.gpu = 1_000_000
        self.correlations = itertools.count(1)

    def add(self, verb: str, **fields: object) -> None:
        self.lines.append("\t".join([verb, *(f"{key}={value}" for key, value in fields.items())]))

    def noisy(self, microseconds: float, spread: float) -> int:
        return round(1000 * microseconds * self.random.lognormvariate(0, spread))

    @contextmanager
    def range(self, name: str) -> Iterator[None]:
        self.add("push", name=name, at=self.cpu)
        yield
        self.cpu += self.noisy(3, 0.2)
        self.add("pop", at=self.cpu)

    def call(self, cbid: int, not_before: int = 0) -> int:
        correlation = next(self.correlations)
        start = self.cpu + self.noisy(9, 0.2)
        self.cpu = max(start, not_before) + self.noisy(5, 0.2)
        self.add("runtime", cbid=cbid, correlation=correlation, start=start, end=self.cpu)
        return correlation

    def enqueue(self, verb: str, cbid: int, microseconds: float, **fields: object) -> None:
        correlation = self.call(cbid)
        start = max(self.gpu, self.cpu) + self.noisy(1.5, 0.1)
        self.gpu = start + self.noisy(microseconds, 0.015)
        self.add(verb, correlation=correlation, context=1, stream=7, start=start, end=self.gpu, **fields)

    def launch(self, kernels: list[Kernel]) -> None:
        for kernel in kernels:
            self.enqueue("kernel", LAUNCH, kernel.microseconds, name=kernel.name, grid_x=kernel.grid, grid_y=1,
                         grid_z=1, block_x=kernel.block, block_y=1, block_z=1, registers=kernel.registers,
                         shared_bytes=kernel.shared_bytes)

    def copy(self, size: int, route: dict[str, int]) -> None:
        self.enqueue("copy", COPY_ASYNC, 2 + size / 24_000, bytes=size, asynchronous=1, **route)


def training(upgraded: bool) -> str:
    attention = ATTENTION._replace(microseconds=565, registers=168) if upgraded else ATTENTION
    projection = gemm("Li128ELi64ELi64E", 205, 512) if upgraded else gemm("Li128ELi128ELi32E", 190, 256)
    layer = [NORM, projection, attention, NORM, gemm("Li256ELi128ELi32E", 340, 512), GELU]
    script = Script(seed=int(upgraded))
    for _ in range(STEPS):
        with script.range("step"):
            with script.range("load batch"):
                script.cpu += script.noisy(900, 0.1)
                script.copy(16 << 20, HOST_TO_DEVICE)
            with script.range("forward"):
                script.launch(layer * LAYERS)
            with script.range("backward"):
                script.launch(layer[::-1] * LAYERS)
            with script.range("optimizer"):
                script.launch([ADAM])
            with script.range("read loss"):
                script.copy(4, DEVICE_TO_HOST)
                script.call(STREAM_SYNCHRONIZE, not_before=script.gpu)
    return "\n".join(script.lines)


def main() -> None:
    build = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else HERE.parents[1] / "build"
    fake = build / "tests/fake"
    for side, driver, cuda in ("before", "570.86.15", "12080"), ("after", "580.95.05", "13000"):
        with tempfile.TemporaryDirectory() as folder:
            raw = Path(folder) / "raw.hind"
            subprocess.run([build / "bin/hindsight-collect", "record", "-o", raw, "--telemetry", "off", "--",
                            fake / "scripted-cuda"],
                           input=training(side == "after"), text=True, check=True,
                           env={**os.environ, "HINDSIGHT_CUPTI": str(fake / "libfake-cupti-0.so"),
                                "FAKE_DRIVER_VERSION": cuda})
            subprocess.run([fake / "label-simulated", raw, HERE / f"simulated-{side}.hind", driver], check=True)


if __name__ == "__main__":
    main()
