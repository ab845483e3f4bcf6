"""What tests/gpu records of PyTorch, chosen by the first argument."""

import contextlib
import sys
import time

import torch
from torch.profiler import ProfilerActivity, profile

STEPS = 20


def profiler():
    return profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA])


def trainer(width):
    """A step of a small network. At a width of 4,096 the GPU is the limit."""
    layers = [layer for _ in range(4) for layer in (torch.nn.Linear(width, width), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.randn(width, width, device="cuda")

    def step():
        with torch.cuda.nvtx.range("step"):
            optimizer.zero_grad()
            loss = model(batch).square().mean()
            loss.backward()
            optimizer.step()
            loss.item()
    return step


def train():
    step = trainer(256)
    for _ in range(STEPS):
        step()


def rival():
    train()
    with profiler():
        train()
    train()


def time_rounds(rounds, times, work, around=contextlib.nullcontext):
    """Prints the mean nanoseconds of `work`, leaving out a warm-up and the waits between rounds."""
    total = 0
    with around():
        for number in range(-rounds // 10, rounds):
            start = time.perf_counter_ns()
            for _ in range(times):
                work()
            total += time.perf_counter_ns() - start if number >= 0 else 0
            torch.cuda.synchronize()
    print(total // rounds // times)


def time_launch(around=contextlib.nullcontext):
    values = torch.zeros(256, device="cuda")
    time_rounds(100, 400, values.neg_, around)


{"probe": lambda: sys.exit(not torch.cuda.is_available()),
 "train": train,
 "rival": rival,
 "time-launch": time_launch,
 "time-launch-profiled": lambda: time_launch(profiler),
 "time-step": lambda: time_rounds(STEPS, 1, trainer(4096))}[sys.argv[1]]()
