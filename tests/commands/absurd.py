"""Seeded inputs that are well formed but make no sense. Each is a plausible loop with some values replaced."""

import json
import math
import random
import struct

from captures import marker, part, stored_frame
from ncu_reports import field, varint
from traces import annotation, call, copy, kernel

MOST = 2**63 - 1
NUMBERS = [0, 0, 1, -1, -2, -3, 7, 2**31, 2**32, 2**53, 2**62, -2**62, MOST, MOST - 1, -MOST, -MOST - 1]
READINGS = [0.0, -1.0, 5e-324, 1e308, -1e308, math.inf, -math.inf, math.nan]
(OTHER, KERNEL, COPY, MEMSET, GRAPH, CALL, DRIVER_CALL, SYNC, EVENT_RECORD, OVERHEAD, RANGE, SPAN, MARK, OPERATOR,
 PYTHON_CALL, GPU_RANGE, ALLOCATION, RELEASE, FLOW_START, FLOW_END, SAMPLE, COUNTER, LOG) = range(23)
START, DURATION, TRACK, NAME, LAUNCH, TRANSFER, ATTRIBUTES, CORRELATION, READING = *range(8), 14
HOST, STREAM, OTHER_STREAM = 1, 2, 3
NAMES = {
    KERNEL: ["gemm", "norm", "ncclDevKernel_AllReduce_Sum_f32_RING_LL"], COPY: ["Memcpy HtoD (Pageable -> Device)"],
    MEMSET: ["Memset (Device)"], GRAPH: ["graph"], DRIVER_CALL: ["cuModuleLoad"], SYNC: ["Stream Wait Event"],
    CALL: ["cudaLaunchKernel", "cudaDeviceSynchronize", "cudaMalloc", "cudaMemcpy", "cudaGraphLaunch"],
    RANGE: ["forward", "load batch"], OPERATOR: ["aten::mm"], LOG: ["NVRM: Xid (PCI:0000:3b:00): 79, gone", "hello"],
    SAMPLE: ["gpu.power_watts", "gpu.sm_clock_hz", "gpu.memory_used_bytes", "gpu.utilisation_percent",
             "gpu.throttle_reasons_mask", "gpu.memory_clock_hz", "gpu.temperature_celsius"],
    COUNTER: ["gpu__time_duration.sum", "sm__cycles_elapsed.max", "dram__bytes_read.sum",
              "sm__throughput.avg.pct_of_peak_sustained_elapsed", "sm__warps_active.avg.pct_of_peak_sustained_active"],
}


class Spoiler(random.Random):
    """Each seed spoils a few sorts of value only, so that the rest still leads deep into the analysis."""

    def __init__(self, seed):
        super().__init__(seed)
        self.share = self.choice([0.02, 0.05, 0.15, 0.5])
        self.rates = {}

    def __call__(self, sort, value, choices=NUMBERS):
        if sort not in self.rates:
            self.rates[sort] = self.choice([0.03, 0.3, 1]) if self.random() < self.share else 0
        return self.choice(choices) if self.random() < self.rates[sort] else value


def _numbers(spoil, sort, pairs):
    return b"".join(field(number, spoil((sort, number), value) % 2**64) for number, value in pairs if value is not None)


def _zigzag(number):
    return (number << 1 ^ number >> 63) % 2**64


def _rows(spoil):
    """A kind, a name, a start, a duration, a track and a correlation for each."""
    correlation, has_counters = 0, spoil.random() < 0.3
    for step in range(8):
        now = step * 1_000_000
        yield RANGE, f"step {step}", now, 1_000_000, HOST, -1
        for kind in (COPY, *[KERNEL] * 3, MEMSET, GRAPH):
            now, correlation = now + 100_000, correlation + 1
            track = spoil.choice([STREAM, STREAM, OTHER_STREAM])
            yield CALL, NAMES[CALL][0], now, 5000, HOST, correlation
            yield kind, NAMES[kind][correlation % len(NAMES[kind])], now + 9000, 80_000, track, correlation
            if kind == KERNEL and has_counters:
                yield from ((COUNTER, name, now + 9000, 0, track, correlation) for name in NAMES[COUNTER])
        for kind in spoil.sample(range(23), 6) + [SAMPLE] * 3:
            track = STREAM if kind in (KERNEL, COPY, MEMSET, GRAPH, SYNC, GPU_RANGE, SAMPLE, ALLOCATION) else HOST
            if kind not in (KERNEL, COPY, MEMSET, GRAPH):
                yield kind, spoil.choice(NAMES.get(kind, ["thing"])), now + kind, 20_000, track, correlation


def _segment(spoil, rank):
    rows = list(_rows(spoil))
    texts = sorted({row[1] for row in rows})
    tracks = [(9, 9), (9, None, 0, 1, 7), (9, None, spoil.choice([0, 1]), 1, 8), (9, 10, None, None, None, 0, 0)]
    definitions = b"".join([
        field(1, ""), *(field(1, text) for text in texts), field(2, ""),
        *(field(2, _numbers(spoil, "track", enumerate(track, 1))) for track in tracks), field(3, ""),
        *(field(3, _numbers(spoil, "launch", enumerate([64, 1, 1, 128, 1, 1, 1, 1, 1, 32, 1024, 0, 0, 0, 8], 1)))
          for _ in range(3)),
        field(4, ""), field(4, _numbers(spoil, "transfer", enumerate([1, 1, 3, 0, 0, 1], 1))), field(5, "")])
    times = [(number, _zigzag(spoil(("run", number), value))) for number, value in ((9, 10**18), (10, 0), (11, 10**7))]
    gpu = [0, None, None, None, 9, 0, 132, 2**36, 10**12, 2**25, 10**9, 2, 32, 2048, 32, 1024, 65536, 65536, 2**17]
    facts = b"".join([
        field(1, _numbers(spoil, "run", [(2, rank), (3, 2)]) + b"".join(field(*it) for it in times)),
        field(2, field(1, 0)), field(4, field(3, "Simulated GPU") + _numbers(spoil, "gpu", enumerate(gpu, 2))),
        *(field(9, field(1, _zigzag(spoil("clock", at))) + field(2, 1) + field(3, _zigzag(spoil("clock", at))))
          for at in (0, 10**7))])
    parts = [part(0, [stored_frame(1, definitions)]), part(1, [stored_frame(2, facts)])]
    for kind in sorted({row[0] for row in rows}):
        own = [row for row in rows if row[0] == kind]
        columns = {
            START: [spoil((kind, START), row[2]) for row in own],
            DURATION: [spoil((kind, DURATION), row[3]) for row in own],
            TRACK: [spoil((kind, TRACK), row[4], range(5)) for row in own],
            NAME: [spoil((kind, NAME), texts.index(row[1]) + 1, range(len(texts))) for row in own],
            LAUNCH: [spoil((kind, LAUNCH), 1, range(4)) for _ in own],
            TRANSFER: [1 for _ in own],
            CORRELATION: [spoil((kind, CORRELATION), row[5]) for row in own],
            **{number: [spoil((kind, number), value) for _ in own] for number, value in ((9, 4096), (10, 0), (13, 1))}}
        frames = [field(5, b"".join(varint(_zigzag(value)) for value in values)) for values in columns.values()]
        frames.append(field(6, b"".join(struct.pack("<d", spoil((kind, READING), 50, READINGS)) for _ in own)))
        parts.append(part(2, [stored_frame(3, frame) for frame in frames],
                          field(4, kind) + field(5, bytes([*columns, READING])) + field(6, len(own))))
    return map(b"".join, zip(*parts))


def absurd_capture(seed):
    spoil = Spoiler(seed)
    ranks = range(spoil.choice([1, 2]))
    segments = [(rank, *_segment(spoil, rank)) for rank in ranks]
    return marker(0) + b"".join(marker(1, rank, field(7, rank) + entries) + stored
                                for rank, entries, stored in segments) + marker(2, len(ranks))


def absurd_trace(seed):
    spoil = Spoiler(seed)
    makers = {KERNEL: kernel, CALL: call, RANGE: annotation, COPY: lambda _, *times: copy(*times, 4096)}
    events = []
    for kind, name, start, duration, _, correlation in _rows(spoil):
        event = makers.get(kind, annotation)(name.replace("step ", "ProfilerStep#"), start, duration)
        event["args"] |= {"correlation": correlation}
        if kind == SAMPLE:
            event |= {"ph": "C", "args": {"value": spoil("reading", 50, READINGS[:5] + ["NaN", "Infinity"])}}
        elif kind not in makers:
            event |= {"ph": spoil.choice("XBEisfbeC"), "id": spoil("id", 1)}
        for key in ("ts", "dur"):
            event[key] = spoil((kind, key), event[key], NUMBERS + [MOST // 1000, -MOST // 1000, 1e300, 1e-300, 0.0004])
        for place in (event, event["args"]):
            for key in sorted(set(place) & {"pid", "tid", "device", "stream", "correlation", "bytes", "shared memory"}):
                place[key] = spoil((kind, key), place[key], NUMBERS + [None, "", 2**64])
        if kind == KERNEL:
            event["args"] |= {key: [spoil(key, 2) for _ in range(3)] for key in ("grid", "block")}
        events += [event] * spoil((kind, "copies"), 1, [0, 2])
    trace = {"schemaVersion": 1, "baseTimeNanoseconds": spoil("base", 10**18), "traceEvents": events}
    return json.dumps(trace).encode()
