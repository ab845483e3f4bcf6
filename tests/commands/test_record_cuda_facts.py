"""Memory, compilation, CUDA's log, its libraries and the search for CUPTI. The GPU is simulated."""

import shutil
import signal

import pytest

from cuda_scripts import enter
from recording import COLLECT, CUPTIS, FAKE, SCRIPTED, fake_gpu, gaps, line, needs_toolkit, notes, play
from support import BUILD, events, facts, run, settings

pytestmark = needs_toolkit

KERNEL = line("kernel", name="k", start=10, end=20)
ANY_LIBRARY = FAKE / "libfake-library.so"
MANAGED = 5


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.hind"


def copy_to(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)
    return path


@pytest.mark.parametrize("cupti", CUPTIS, ids=lambda path: path.stem)
def test_memory_compilation_and_events(out, cupti):
    block = dict(bytes=2**33, object=2**46, destination=3, device=1, context=1, correlation=4)
    pooled = dict(block, asynchronous=1, stream=9)
    pages = dict(bytes=65536, object=2**45)
    # The verb, what the script and the capture share, what only the script has, and what only the capture has.
    cases = [
        ("allocate", block, dict(at=100), dict(kind="ALLOCATION", name="Device", duration=0, stream=None)),
        ("release", pooled, dict(at=200), dict(kind="RELEASE", name="Device", duration=0)),
        ("migration", dict(pages, destination_device=1), dict(type=1, start=300, end=310, cause=3),
         dict(kind="COPY", direction=11, device=1, duration=10, source_device=None)),
        ("migration", dict(pages, source_device=2), dict(type=2, start=400, end=420),
         dict(kind="COPY", direction=12, device=2, duration=20, destination_device=None)),
        ("migration", dict(pages, source_device=1, destination_device=2), dict(type=8, start=500, end=530),
         dict(kind="COPY", direction=13, device=2, duration=30)),
        ("jit", dict(correlation=5), dict(type=3, start=600, end=640),
         dict(kind="OVERHEAD", name="JIT Compile", duration=40)),
        ("event", dict(correlation=6, context=1, stream=9, object=77), {},
         dict(kind="EVENT_RECORD", duration=-2, device=1))]
    play(out, [line("device", device=1)] + [line(verb, **shared, **own) for verb, shared, own, _ in cases],
         env=fake_gpu(cupti))
    if settings(out)["cupti_version"] in ("26", "28"):  # 12.8 and 12.9 would time events on the GPU.
        cases.pop()
    found = sorted(events(out), key=lambda event: (event["start"], event["kind"] == "EVENT_RECORD"))
    assert len(found) == len(cases) and gaps(out) == [] and "prefetch" in str(found[2])
    for event, (_, shared, _, own) in zip(found, cases):
        assert {key: event.get(key) for key in {**shared, **own}} == {**shared, **own}


@pytest.mark.parametrize("memory", [3, MANAGED])
def test_untraceable_migrations_matter_only_with_managed_memory(out, memory):
    play(out, [KERNEL, line("allocate", destination=memory, at=1)], env={"FAKE_CUPTI_NO_MIGRATIONS": "1"})
    assert ("UM_PROFILING_NOT_SUPPORTED" in notes(out).get("not-traced", "")) == (memory == MANAGED)
    assert gaps(out) == []


def test_what_the_user_skips_is_a_note(out):
    play(out, [KERNEL, line("allocate", at=1)], env={"HINDSIGHT_GPU_SKIP": "allocations,salvage,waits"})
    assert [event["kind"] for event in events(out)] == ["KERNEL"] and gaps(out) == []
    assert sum(note["id"] == ["not-traced"] for note in facts(out)["note"]) == 3


def test_the_error_log_survives_a_kill(out):
    play(out, [line("log", level=0, message="bad size", more="token=hunter2"), line("log", level=1, message="careful"),
               line("kill")], status=-signal.SIGKILL)
    lines = events(out, "LOG")
    assert [(event["name"], event["status"]) for event in lines] == [("bad size", 3), ("token=***", 3), ("careful", 4)]
    assert all(event["attributes"] == {"source": "cuda"} for event in lines)


def test_libraries_loaded_late_and_before_a_kill(out, tmp_path):
    (tmp_path / "libcudart.so.12").symlink_to(copy_to(ANY_LIBRARY, tmp_path / "libcudart.so.12.4.127"))
    for wheel, file in [("nvidia_nccl_cu12-2.21.5", "nccl/lib/libnccl.so.2"), ("nvidia_other-1.0", "other/libnccl.so")]:
        (tmp_path / f"{wheel}.dist-info").mkdir()
        (tmp_path / f"{wheel}.dist-info/RECORD").write_text(f"nvidia/{file},sha256=x,1\n")
    files = ["nvidia/nccl/lib/libnccl.so.2", "libcublas-0a1b2c3d.so.11.7.1", "libcublas.so.12.1.0", "libcudnn.so.9",
             "libcudnn_ops.so.9"]
    paths = [tmp_path / "libcudart.so.12"] + [copy_to(ANY_LIBRARY, tmp_path / file) for file in files]
    play(out, [line("load", path=path) for path in paths] + [line("sleep", ms=50), enter(1), line("kill")],
         status=-signal.SIGKILL)
    found = {key: value for key, value in settings(out).items() if key.startswith("library.")}
    assert found.pop("library.cuda").startswith("1 ") and settings(out)["cuda_runtime_version"] == "12040"
    assert found == {"library.cudart": "12.4.127", "library.nccl": "2.21.5", "library.cublas": "11.7.1, 12.1.0",
                     "library.cudnn": f"9 (a file of {ANY_LIBRARY.stat().st_size} bytes)"}


def test_the_hash_follows_the_contents_of_cupti(tmp_path):
    hashes = []
    for number, tail in enumerate([b"", b"", b"\0"]):
        cupti = tmp_path / f"cupti{number}.so"
        cupti.write_bytes(CUPTIS[0].read_bytes() + tail)
        play(tmp_path / f"{number}.hind", [KERNEL], env=fake_gpu(cupti))
        hashes.append(settings(tmp_path / f"{number}.hind")["cupti_hash"])
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.parametrize("driver, packed, expected", [
    ("13000", False, "venv/lib/python3.12/site-packages/nvidia/cu13/lib/libcupti.so.13"),
    ("12040", False, "venv/lib/python3.12/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12"),
    ("13000", True, "kit/lib/libcupti.so.11.8")])
def test_cupti_is_found_in_wheels_and_in_the_kit(out, tmp_path, driver, packed, expected):
    for file in ["cu13/lib/libcupti.so.13", "cuda_cupti/lib/libcupti.so.12"]:
        copy_to(CUPTIS[0], tmp_path / "venv/lib/python3.12/site-packages/nvidia" / file)
    if packed:
        copy_to(CUPTIS[0], tmp_path / expected)
    copy_to(BUILD / "lib/libhindsight-inject.so", tmp_path / "kit/lib/libhindsight-inject.so")
    (tmp_path / "venv/bin").mkdir()
    (tmp_path / "venv/bin/python").symlink_to(SCRIPTED)
    collect = copy_to(COLLECT, tmp_path / "kit/bin/hindsight-collect")
    run(collect, "record", "-o", out, "--", tmp_path / "venv/bin/python",
        input=KERNEL, env={"LD_LIBRARY_PATH": str(FAKE), "FAKE_DRIVER_VERSION": driver})
    assert settings(out)["cupti_path"] == str(tmp_path / expected) and len(events(out, "KERNEL")) == 1
