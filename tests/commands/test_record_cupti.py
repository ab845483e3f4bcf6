"""GPU activity, simulated by a fake driver and a thin fake over the real CUPTI's parser."""

import random
import signal
from collections import Counter

import pytest

from recording import CUPTIS, fake_gpu, gaps, line, needs_toolkit, notes, play, record, severity
from support import events, facts, settings

pytestmark = needs_toolkit

# From cupti_runtime_cbid.h and cupti_driver_cbid.h.
CUDA_LAUNCH_KERNEL = 211
CU_LAUNCH_KERNEL = 307

PLACE = dict(device=1, context=1, stream=13, correlation=42)
KERNEL = line("kernel", name="k", start=10, end=20, **PLACE)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.hind"


@pytest.mark.parametrize("cupti", CUPTIS, ids=lambda path: path.stem)
def test_every_kind_of_record(out, cupti):
    launch = dict(grid_x=2, grid_y=3, grid_z=4, block_x=5, block_y=6, block_z=7, cluster_x=2, cluster_y=1, cluster_z=4,
                  registers=168, shared_bytes=9000, dynamic_shared_bytes=8000, shared_config_bytes=65536,
                  carveout_percent=50, local_bytes=24, local_total_bytes=2**33, cache_config=2, launch_type=1,
                  cluster_policy=2, shared_opt_in=1)
    node = dict(graph_id=3, graph_node=2**32 + 5, **PLACE)
    # The verb, what the script and the capture share, what only the script has, the kind and the name.
    cases = [
        ("kernel", {**launch, **node}, dict(name="_Z4axpyIfEvPT_"), "KERNEL", "_Z4axpyIfEvPT_"),
        ("copy", dict(bytes=2**35, direction=1, source=1, destination=3, asynchronous=1, **node), {}, "COPY",
         "Memcpy HtoD (Pageable -> Device)"),
        ("peer_copy", dict(bytes=9, direction=10, source=3, destination=3, source_device=1, destination_device=2,
                           **node), {}, "COPY", "Memcpy PtoP (Device -> Device)"),
        ("memset", dict(bytes=64, object=255, destination=3, **node), {}, "MEMSET", "Memset (Device)"),
        ("graph", dict(graph_id=8, **PLACE), {}, "GRAPH", "Graph"),
        ("runtime", dict(correlation=42, status=700), dict(cbid=CUDA_LAUNCH_KERNEL), "RUNTIME_CALL",
         "cudaLaunchKernel"),
        ("driver", dict(correlation=43, status=0), dict(cbid=CU_LAUNCH_KERNEL), "DRIVER_CALL", "cuLaunchKernel"),
        ("sync", PLACE, dict(type=3), "SYNC", "Stream Sync"),
        ("overhead", {}, dict(type=5 << 16), "OVERHEAD", "Lazy Function Loading")]
    script = [line("device", device=1, name="Fake GPU"), line("device", device=0, name="Hidden", hidden=1),
              line("push", name="all", at=1000), line("pop", at=99_000)]
    script += [line(verb, start=2000 * (index + 1), end=2001 * (index + 1), **shared, **own)
               for index, (verb, shared, own, _, _) in enumerate(cases)]
    play(out, script, env=fake_gpu(cupti), flags=["--whole-graphs"])

    whole, *found = sorted(events(out), key=lambda event: event["start"])
    assert whole["duration"] == 98_000 and len(found) == len(cases)
    for index, (event, (_, shared, _, kind, name)) in enumerate(zip(found, cases)):
        expected = dict(shared, kind=kind, name=name, pid=whole["pid"], duration=index + 1,
                        start=whole["start"] - 1000 + 2000 * (index + 1))
        assert {key: event.get(key) for key in expected} == expected
    (device,) = facts(out)["device"]
    assert dict(name=["Fake GPU"], ordinal=[1], uuid=["00112233-4455-6677-8899-aabbccddeeff"], sm_count=[108],
                clock_hz=[1_410_000_000], max_threads_per_sm=[2048]).items() <= device.items()
    assert facts(out)["process"][0]["default_stream"] == [7]
    assert (settings(out)["cupti_path"], settings(out)["cuda_driver_version"]) == (str(cupti), "13000")
    assert int(settings(out)["cupti_version"]) >= 18 and gaps(out) == [] and notes(out) == {}


def test_nested_driver_calls_are_removed_in_any_order(out):
    rng = random.Random(1)
    direct = set(rng.sample(range(1, 6001), 1000))
    script = [line(verb, cbid=1, correlation=number, start=number * 10, end=number * 10 + 5)
              for number in range(1, 6001) for verb in ["driver"] + ["runtime"] * (number not in direct)]
    rng.shuffle(script)
    # The running kernel makes CUPTI deliver them together, however slow the machine is.
    play(out, [line("kernel", name="running", start=1), *script])
    assert sorted((event["correlation"], event["kind"]) for event in events(out) if "correlation" in event) == [
        (number, "DRIVER_CALL" if number in direct else "RUNTIME_CALL") for number in range(1, 6001)]


def test_names_survive_when_their_space_runs_out(out):
    names = [f"{index:04}" * 1000 for index in range(2500)]
    play(out, [line("kernel", name=name, start=1, end=2) for name in names]
         + [line("runtime", cbid=CUDA_LAUNCH_KERNEL, start=1, end=2)])
    assert sorted(event["name"] for event in events(out)) == names + ["cudaLaunchKernel"]


def test_missing_times_and_drops_are_shown(out):
    play(out, [KERNEL, line("kernel", name="hung", start=30), line("kernel", name="untimed"), line("drop", records=12)])
    assert {event["name"]: event["duration"] for event in events(out)} == {"k": 10, "hung": -1, "untimed": -2}
    assert sorted(count for _, count in gaps(out)) == [1, 12]


def test_reset_and_fork_neither_lose_nor_repeat(out):
    play(out, [KERNEL, line("reset"), KERNEL, line("fork"), line("kernel", name="many", start=1, end=2, repeat=20_000)])
    assert Counter(event["name"] for event in events(out)) == {"k": 2, "many": 20_000} and gaps(out) == []


def test_records_whose_sizes_cannot_be_measured_at_the_start(out):
    play(out, [KERNEL, KERNEL, line("memset", bytes=64, start=1, end=2)], env={"FAKE_CUPTI_LATE_PARSER": "1"})
    assert sorted((event["kind"], event["duration"]) for event in events(out)) == [("KERNEL", 10)] * 2 + [("MEMSET", 1)]
    assert gaps(out) == []


def test_buffers_from_many_threads(out):
    play(out, [line("kernel", name="k", start=1, end=2, repeat=1000, other_threads=39)])
    assert len(events(out, "KERNEL")) == 40_000 and gaps(out) == []


@pytest.mark.parametrize("last, env, status, words", [
    (line("kill"), {}, -signal.SIGKILL, "ended before CUPTI delivered"),
    (line("fail", message="out of luck"), {}, 0, "fatal error: out of luck"),
    ("", {"FAKE_CUPTI_NO_MEMSET": "1"}, 0, "refused to trace memsets: CUPTI_ERROR_NOT_COMPATIBLE")])
def test_incomplete_tracing_is_a_gap(out, last, env, status, words):
    play(out, [KERNEL, line("reset"), last], env=env, status=status)
    assert len(events(out)) == 1 and [words in text for text, _ in gaps(out)] == [True]


@pytest.mark.parametrize("env, words", [({"FAKE_CUPTI_RIVAL": "1"}, "another profiler"),
                                        ({"HINDSIGHT_CUPTI": "/nowhere/libcupti.so"}, "CUPTI was not found"),
                                        ({"HINDSIGHT_CUPTI": "", "FAKE_DRIVER_VERSION": "10020"}, "not found"),
                                        ({}, "reported no kernel")])
def test_no_gpu_data_is_explained_and_nvtx_is_kept(out, env, words):
    assert words in play(out, [line("push", name="a", at=1), line("pop", at=2)], env=env).stderr
    assert words in notes(out)["no-gpu-data"] and len(events(out)) == 1


def test_a_program_that_never_starts_cuda(out):
    record(out, "true", env=fake_gpu())
    assert "never started CUDA" in notes(out)["no-gpu-data"] and severity(out, "no-gpu-data") == "ERROR"
