"""JAX and TensorFlow traces. The two fixtures were recorded on a CPU, and the others are simulated."""

import gzip
import json
from collections import Counter
from decimal import Decimal

import pytest

from support import ROOT, events, facts, hindsight, hindsight_json

FIXTURES = ROOT / "tests/fixtures/chrome"
HOST, GPU, THREAD, DERIVED = 701, 2, 2947597421, 0xDEADBEEF
LAUNCH = "regs:56 static_shared:16 dynamic_shared:36864 grid:1940,2,1 block:128,1,1 occ_pct:16.6667"
HOST_TO_DEVICE, DEVICE_TO_HOST, PINNED, DEVICE = 1, 2, 2, 3


def named(pid, name, tid=None):
    if tid is None:
        return {"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}}
    return {"ph": "M", "pid": pid, "tid": tid, "name": "thread_name", "args": {"name": name}}


def span(pid, tid, ts, dur, name, /, **args):
    event = {"ph": "X", "pid": pid, "tid": tid, "ts": ts, "dur": dur, "name": name}
    return {**event, "args": {key: str(value) for key, value in args.items()}} if args else event


def write_xprof(path, listed):
    names = [named(GPU, "/device:GPU:1"), named(GPU, "Stream #13(MemcpyH2D,Compute,Memset)", 13),
             named(GPU, "Steps", DERIVED), named(GPU, "Framework Name Scope", DERIVED + 2),
             named(GPU, "XLA Modules", DERIVED + 4), named(GPU, "XLA Ops", DERIVED + 5),
             named(GPU, "CUPTI overhead", DERIVED + 6), named(GPU, "_counters_", 99),
             named(HOST, "/host:CPU"), named(HOST, "python", THREAD)]
    text = json.dumps({"displayTimeUnit": "ns", "traceEvents": [*names, *listed, {}]}, separators=(",", ":"))
    path.write_bytes(gzip.compress(text.encode(), 1))
    return path


def training(gemm_us, steps=12):
    """Each step launches two kernels, which the derived lines show four times more."""
    for step in range(steps):
        start, first = 1000 * step, 2 * step + 1
        yield span(HOST, THREAD, start, 1000, "train", step_num=step)
        yield span(HOST, THREAD, start + 5, 40, "PjitFunction(update)")
        for offset, name, us in [(0, "gemm_fusion", gemm_us + step % 3), (1, "loop_add_fusion", 50)]:
            yield span(HOST, THREAD, start + 10 + 10 * offset, 5, name, correlation_id=first + offset, device_id=1)
            yield span(GPU, 13, start + 100 + 600 * offset, us, name, correlation_id=first + offset,
                       context_id="$$1", kernel_details=LAUNCH)
            yield span(GPU, DERIVED + 5, start + 100 + 600 * offset, us, name)
        for line in (0, 2, 4):
            yield span(GPU, DERIVED + line, start + 100, 650, "jit_update")


@pytest.mark.parametrize("name", ["jax-0.10-cpu.trace.json.gz", "tensorflow-2.22-cpu.timeline.json.gz"])
def test_a_real_trace_keeps_every_slice_to_the_nanosecond(name):
    stored = json.loads(gzip.decompress((FIXTURES / name).read_bytes()), parse_float=Decimal)["traceEvents"]
    expected = Counter((e["tid"], round(e["ts"] * 1000), round(e["dur"] * 1000)) for e in stored if e.get("ph") == "X")
    slices = [e for e in events(FIXTURES / name) if e["kind"] in ("RANGE", "OPERATOR", "PYTHON_CALL", "MARK")]
    assert expected and Counter((e["tid"], e["start"], e["duration"]) for e in slices) == expected


def test_the_steps_of_a_real_jax_trace_are_found():
    assert len(hindsight_json("stats", "steps", FIXTURES / "jax-0.10-cpu.trace.json.gz")["steps"]) == 6


def test_every_kind_of_xprof_event_keeps_its_details(tmp_path):
    copy = "kind_src:pinned kind_dst:device size:4096 dest:0 async:1"
    path = write_xprof(tmp_path / "trace.json.gz", [
        span(GPU, 13, 10.001, 2.5, "memcpy128", correlation_id=1, context_id="$$2", kernel_details=LAUNCH,
             hlo_op="copy.1", tf_op="", scope_range_id=7, theoretical_occupancy_pct=16.6, cuda_graph_id=3),
        span(GPU, 13, 13, 1, "without details", correlation_id=2),
        span(GPU, 13, 20, 3, "MemcpyH2D", correlation_id=3, memcpy_details=copy),
        span(GPU, 13, 30, 1, "Memset", correlation_id=4, memset_details="kind:device num_bytes:8 async:0"),
        span(GPU, 13, 31, 1, "CudaGraphExec:3", correlation_id=5, cuda_graph_exec_id=3),
        span(GPU, 13, 32, 90, "MemoryResidency"),
        span(GPU, DERIVED + 5, 10, 3, "copy.1"), span(GPU, DERIVED + 6, 40, 2, "ACTIVITY_BUFFER_FLUSH"),
        span(GPU, 99, 41, 1e-06, "power_mw", power_mw=70000),
        span(HOST, THREAD, 1, 1, "memcpy128", correlation_id=1),
        span(HOST, THREAD, 2, 1, "MemcpyH2D", correlation_id=3, memcpy_details=copy),
        span(HOST, THREAD, 2, 1, "Memset", correlation_id=4),
        span(HOST, THREAD, 3, 1, "cuGraphLaunch (CudaGraph:3)", correlation_id=5),
        span(HOST, THREAD, 4, 1, "hipStreamSynchronize", correlation_id=6),
        span(HOST, THREAD, 0, 9, "train 4", step_num=4), span(HOST, THREAD, 0, 8, "$train.py:9 update"),
        span(HOST, THREAD, 5, 1, "dot", hlo_op="dot"), span(HOST, THREAD, 6, 1, "Relu", long_name="dense/a:Relu"),
        span(HOST, THREAD, 7, 1e-06, "instant")])

    def on_gpu(kind, name, start, duration, attributes=None, **rest):
        return {"kind": kind, "name": name, "start": start, "duration": duration, "pid": HOST, "device": 1,
                "attributes": attributes or {}, **rest}

    def on_host(kind, name, start, duration, attributes=None, **rest):
        return {"kind": kind, "name": name, "start": start * 1000, "duration": duration * 1000, "pid": HOST,
                "tid": THREAD, "attributes": attributes or {}, **rest}

    assert events(path) == [
        on_gpu("OTHER", "MemoryResidency", 32000, 90000, stream=13),
        on_gpu("KERNEL", "memcpy128", 10001, 2500, {"hlo_op": "copy.1"}, stream=13, context=2, correlation=1,
               graph_id=3, registers=56, shared_bytes=36880, dynamic_shared_bytes=36864, grid_x=1940, grid_y=2,
               grid_z=1, block_x=128, block_y=1, block_z=1),
        on_gpu("KERNEL", "without details", 13000, 1000, stream=13, correlation=2),
        on_gpu("COPY", "Memcpy HtoD (Pinned -> Device)", 20000, 3000, stream=13, correlation=3, bytes=4096,
               direction=HOST_TO_DEVICE, source=PINNED, destination=DEVICE, asynchronous=1),
        on_gpu("MEMSET", "Memset (Device)", 30000, 1000, stream=13, correlation=4, bytes=8, destination=DEVICE,
               asynchronous=0),
        on_gpu("GRAPH", "CudaGraphExec:3", 31000, 1000, {"cuda_graph_exec_id": "3"}, stream=13, correlation=5),
        on_host("RUNTIME_CALL", "hipStreamSynchronize", 4, 1, correlation=6),
        on_host("DRIVER_CALL", "Kernel Launch", 1, 1, {"launched": "memcpy128"}, correlation=1),
        on_host("DRIVER_CALL", "MemcpyH2DAsync", 2, 1, correlation=3),
        on_host("DRIVER_CALL", "Memset Launch", 2, 1, correlation=4),
        on_host("DRIVER_CALL", "cuGraphLaunch", 3, 1, correlation=5),
        on_gpu("OVERHEAD", "ACTIVITY_BUFFER_FLUSH", 40000, 2000),
        on_host("RANGE", "train step 4", 0, 9, {"step_num": "4"}),
        on_host("MARK", "instant", 7, 0),
        on_host("OPERATOR", "dot", 5, 1, {"hlo_op": "dot"}),
        on_host("OPERATOR", "Relu", 6, 1, {"long_name": "dense/a:Relu"}),
        on_host("PYTHON_CALL", "train.py:9 update", 0, 8),
        on_gpu("GPU_RANGE", "copy.1", 10000, 3000, {"line": "XLA Ops"}),
        on_gpu("SAMPLE", "power_mw", 41000, 0, reading=70000)]
    assert facts(path) == {"run": [{"recorder": ["XLA profiler (xprof)"]}],
                           "process": [{"pid": [HOST], "name": ["/host:CPU"]}],
                           "thread": [{"pid": [HOST], "tid": [THREAD], "name": ["python"]}]}


def test_the_viewers_download_ties_launches_by_flow_and_lines_by_name(tmp_path):
    flow = {"cat": "gpu_launch", "bind_id": 20328423373682597}
    path = tmp_path / "trace.json"
    path.write_text(json.dumps({"traceEvents": [
        named(1001, "node7 /device:GPU:0"), named(1001, "Stream #13(Compute)", 1),
        named(1001, "XLA Ops - from #13", 5), named(1701, "node7 /host:CPU"),
        {**span(1001, 1, 101, 300, "fusion_1", uid=1), **flow, "flow_in": True}, span(1001, 5, 101, 300, "fusion.1"),
        {**span(1701, 77, 11, 5, "fusion_1"), **flow, "flow_out": True}]}))
    assert [(e["kind"], e["pid"], e.get("stream"), e.get("correlation")) for e in events(path)] == [
        ("KERNEL", 1701, 13, flow["bind_id"]), ("DRIVER_CALL", 1701, None, flow["bind_id"]),
        ("GPU_RANGE", 1701, None, None)]


@pytest.mark.parametrize("ids", [[(at << 32) + 5 for at in range(3)], [2**31, 2**32 - 1, 0],
                                 [2**64 - 1 - (at << 32) for at in range(3)]], ids=["wide", "edges", "unsigned"])
@pytest.mark.parametrize("key", ["bind_id", "correlation_id"])
def test_ids_that_share_their_low_bits_tie_each_kernel_to_its_own_launch(tmp_path, ids, key):
    listed = []
    for at, (name, number) in enumerate(zip("abc", ids)):
        tie = {"cat": "gpu_launch", key: number} if key == "bind_id" else {"args": {key: str(number)}}
        listed += [span(HOST, THREAD, 100 * at, 50, name), span(HOST, THREAD, 100 * at + 1, 5, "k") | tie,
                   span(GPU, 13, 100 * at + 10, 10 + at, "k") | tie]
    folded = hindsight("convert", write_xprof(tmp_path / "a.json.gz", listed), "--to", "folded", "-o", "-").stdout
    assert [line.split(";", 2)[2] for line in folded.splitlines() if line.startswith("GPU")] == [
        "a;Kernel Launch;k 10000", "b;Kernel Launch;k 11000", "c;Kernel Launch;k 12000"]


def test_work_on_a_line_with_another_name_is_still_work(tmp_path):
    path = write_xprof(tmp_path / "trace.gz", [named(GPU, "main", 14), span(GPU, 14, 1, 2, "k", correlation_id=1)])
    assert [(e["kind"], e["device"], e.get("stream")) for e in events(path)] == [("KERNEL", 1, None)]


def test_derived_lines_are_not_counted_as_work(tmp_path):
    path = write_xprof(tmp_path / "trace.json.gz", training(300))
    found = hindsight_json("stats", "kernels,api,steps", path)
    assert [(row["name"], row["count"], row["total_ns"]) for row in found["kernels"]] == [
        ("gemm_fusion", 12, 12 * 301_000), ("loop_add_fusion", 12, 12 * 50_000)]
    assert [(row["name"], row["count"]) for row in found["api"]] == [("Kernel Launch", 24)]
    assert len(found["steps"]) == 12
    report = hindsight_json("report", path)
    assert [(gpu["device"], gpu["busy_ns"]) for gpu in report["gpus"]] == [(1, 12 * 351_000)]
    assert report["complete"]


def test_a_diff_finds_the_kernel_that_got_slower(tmp_path):
    before, after = (write_xprof(tmp_path / f"{us}.json.gz", training(us)) for us in (300, 451))
    kernels = {row["before"]: row for row in hindsight_json("diff", before, after)["kernels"]}
    assert (kernels["gemm_fusion"]["verdict"], kernels["gemm_fusion"]["ratio"]) == (
        "regressed", pytest.approx(452 / 301, rel=0.01))
    assert kernels["loop_add_fusion"]["ratio"] == pytest.approx(1)


@pytest.mark.parametrize("count, causes", [(999_999, []), (1_000_000, ["DROPPED"])])
def test_a_trace_at_the_profilers_limit_is_incomplete(tmp_path, count, causes):
    path = tmp_path / "trace.json"
    path.write_text("[%s%s]" % (json.dumps(named(HOST, "/host:CPU")), ',{"ph":"X","ts":1,"dur":1}' * count))
    assert [gap["cause"][0] for gap in facts(path).get("gap", [])] == causes


@pytest.mark.parametrize("gpu", ["/gpu:1", "/device:GPU:1"])
@pytest.mark.parametrize("has_streams", [True, False])
def test_a_timeline_counts_each_kernel_and_copy_once(tmp_path, gpu, has_streams):
    def op(pid, ts, dur, kind, name):
        return {**span(pid, 0, 1497814795000000 + ts, dur, kind, name=name, op=kind), "cat": "Op"}

    lines = [f"/job:localhost/replica:0/task:0{gpu}", f"{gpu}/stream:all", f"{gpu}/memcpy"]
    kernels = [(10, 200, "MatMul", "dense/MatMul"), (220, 5, "unknown", "gemv_kernel")]
    copies = [(5, 2, "MatMul", "dense/MatMul"), (300, 60, "MEMCPYDtoH", "edge_2")]
    listed = [op(1, 0, 9, "MatMul", "dense/MatMul"), *(op(2, *it) for it in kernels), *(op(3, *it) for it in copies)]
    if has_streams:
        lines.append(f"{gpu}/stream:12")
        listed[1:1] = [op(4, *it) for it in kernels + copies]
    path = tmp_path / "timeline.json"
    path.write_text(json.dumps({"traceEvents": [
        named(0, "Allocators"), *(named(pid, f"{line} Compute") for pid, line in enumerate(lines, 1)), *listed]}))
    stream = 12 if has_streams else None
    assert [(e["kind"], e["name"], e["duration"], e["pid"], e.get("device"), e.get("stream"), e.get("direction"))
            for e in events(path)] == [
        ("KERNEL", "MatMul", 200_000, 1, 1, stream, None), ("KERNEL", "gemv_kernel", 5000, 1, 1, stream, None),
        ("COPY", "Memcpy Unknown (Unknown -> Unknown)", 2000, 1, 1, stream, None),
        ("COPY", "Memcpy DtoH (Unknown -> Unknown)", 60_000, 1, 1, stream, DEVICE_TO_HOST),
        ("OPERATOR", "MatMul", 9000, 1, None, None, None)]
    assert facts(path)["run"] == [{"recorder": ["TensorFlow timeline"], "time_zero_ns": [0]}]
