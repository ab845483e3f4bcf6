"""`hindsight counters`: against NVIDIA's host library, and on captures whose values are simulated."""

import csv
import ctypes
import functools
import json
import sys

import pytest

from counter_scripts import READ, count, counters, launch, needs_counters, readings, real_cupti
from recording import FAKE, fake_gpu, gaps, line, record
from support import HINDSIGHT, events, facts, hindsight, hindsight_json, run

pytestmark = needs_counters

PASSES = {"GH100": {"basic": 1, "standard": 7, "full": 17}, "GA100": {"basic": 1, "standard": 7, "full": 13}}


@functools.cache
def listed(*arguments):
    return json.loads(counters(*arguments, "--format", "json", env={"HINDSIGHT_CUPTI": str(real_cupti())}).stdout)


def configure(chip, metrics):
    """The configuration image and its passes, straight from the library. Each parameter takes one word."""
    ctypes.CDLL(real_cupti().resolve().with_name("libnvperf_host.so"))
    cupti = ctypes.CDLL(real_cupti())

    def call(name, *words):
        parameters = (ctypes.c_uint64 * (len(words) + 2))(8 * (len(words) + 2), 0, *(
            word if isinstance(word, int) else ctypes.addressof(word) for word in words))
        assert getattr(cupti, "cuptiProfilerHost" + name)(parameters) == 0
        return parameters[-1]

    host = call("Initialize", 0, ctypes.create_string_buffer(chip.encode()), 0, 0)
    call("ConfigAddMetrics", host, (ctypes.c_char_p * len(metrics))(*map(str.encode, metrics)), len(metrics))
    image = ctypes.create_string_buffer(call("GetConfigImageSize", host, 0))
    call("GetConfigImage", host, len(image), image)
    return image.raw, call("GetNumOfPasses", len(image), image, 0)


@pytest.mark.parametrize("chip", PASSES)
@pytest.mark.parametrize("name", ["basic", "standard", "full"])
def test_passes_and_configuration_images(tmp_path, chip, name):
    metrics = [row["metric"] for row in listed("--chip", chip, "--metrics", name)["metrics"]]
    image, passes = configure(chip, metrics)
    (row,) = [row for row in listed("--chip", chip.lower())["sets"] if row["set"] == name]
    assert (row["chip"], row["metrics"], row["passes"]) == (chip, len(metrics), passes)
    assert passes == PASSES[chip][name]
    result = count(tmp_path / "run.hind", [launch(1, "gemm")], "--counters", name, env={"FAKE_CHIP": chip})
    assert (tmp_path / "configuration").read_bytes() == image and f"takes {passes} pass" in result.stderr


def test_every_metric_of_the_sets_exists_on_gh100():
    assert listed("--chip", "GH100")["remarks"] == []


def test_searching():
    assert {"chip": "GA100"} in listed("--chips")["chips"]
    found = listed("--chip", "GH100", "--search", "dram__bytes_read")
    assert [row["metric"] for row in found["metrics"]] == ["dram__bytes_read"] and " .sum " in found["remarks"][0]
    assert len(listed("--chip", "GH100", "--search", "")["metrics"]) > 1000


def test_the_formats_agree():
    sets = listed("--chip", "GH100")["sets"]
    cells = [[str(value) for value in row.values()] for row in sets]
    printed = {name: counters("--format", name).stdout.splitlines() for name in ["text", "csv", "markdown"]}
    assert list(csv.reader(printed["csv"])) == [list(sets[0]), *cells]
    assert [text.split(None, 4) for text in printed["text"][1:]] == cells
    assert [text.strip("| ").split(" | ") for text in printed["markdown"][2:]] == cells


def test_without_a_usable_cupti_the_sets_are_still_listed():
    old = {"HINDSIGHT_CUPTI": str(FAKE / "libfake-library.so")}
    listing = json.loads(counters("--format", "json", env=old).stdout)
    assert [(row["set"], row["passes"]) for row in listing["sets"]] == [(name, None) for name in PASSES["GH100"]]
    assert "too old" in listing["remarks"][0]
    assert "was not found" in counters("--chips", env={"HINDSIGHT_CUPTI": "/absent"}, status=2).stderr


def test_an_unknown_chip():
    assert "An H100 is a GH100" in counters("--chip", "H100", status=2).stderr


@pytest.fixture
def capture(tmp_path):
    script = [launch(number, "gemm", {READ: number, "dram__bytes_read.max": 10 * number, "lts__t_requests.sum": 1},
                     traced=traced) for number, traced in [(1, "once"), (2, "never")]]
    count(tmp_path / "run.hind", script)
    return tmp_path / "run.hind"


def test_further_metrics_come_from_the_images(capture, tmp_path):
    more, merged = tmp_path / "more.hind", tmp_path / "merged.hind"
    result = counters(capture, "--metrics", f"dram__bytes_read.max,{READ},lts__t_requests.sum", "-o", more)
    assert "Evaluated 2 counter images and added 2 values" in result.stdout and "lts__t_requests.sum" in result.stdout
    added = [row for row in events(more) if row not in events(capture)]
    assert added == [{**row, "name": "dram__bytes_read.max", "reading": 10 * row["reading"]}
                     for row in events(capture, "KERNEL_COUNTER")]
    assert len(events(more)) == len(events(capture)) + 2 and facts(more) == facts(capture)
    hindsight("convert", more, "-o", merged)
    result = counters(merged, "--metrics", "dram__bytes_read.max", "-o", more, "--force")
    assert "Evaluated 2 counter images and added 0 values" in result.stdout and readings(more) == {1: 1, 2: 2}


def test_further_series_come_from_the_samples(tmp_path):
    capture, more = tmp_path / "run.hind", tmp_path / "more.hind"
    count(capture, [], "--sample-counters")
    counters(capture, "--metrics", "sm__cycles_active.sum", "-o", more)
    before = events(capture, "SAMPLE")
    assert [row for row in events(more, "SAMPLE") if row not in before] == [
        {**row, "name": "sm__cycles_active.sum", "reading": row["reading"] / 1000}
        for row in before if row["name"] == "gpu.dram_read_bytes_per_s"] != []


def test_a_later_evaluation_keeps_to_the_recorded_times(tmp_path):
    capture = tmp_path / "run.hind"
    script = [line("profiler_start", at=0), line("profiler_stop", at=1)]
    count(capture, script, "--sample-counters", "--profiler-api")
    assert "has no counter images" in counters(capture, "-o", tmp_path / "more.hind", status=2).stderr


def test_what_is_stored(capture):
    stored = [attachment["data"][0].split("\n\n", 1) for attachment in facts(capture)["attachment"]]
    set_up, first, second = [dict(text.split("=", 1) for text in head.splitlines()[1:]) for head, _ in stored]
    assert set_up["chip"] == "GH100" and READ in set_up["metrics"].split(",")
    assert stored[0][1] == "simulated availability"
    assert [(image["correlation"], image["kernel"]) for image in (first, second)] == [("1", "gemm"), ("2", "gemm")]
    assert [len(image) for _, image in stored[1:]] == [60000, 60000]


def test_an_image_that_fails_its_checksum_is_not_evaluated(tmp_path):
    """The recorder is stopped while the program overwrites an image in its spool."""
    capture = tmp_path / "run.hind"
    program = (f'kill -STOP $PPID; {FAKE}/scripted-cuda; '
               f'{sys.executable} -c "$DAMAGE" "$HINDSIGHT_SPOOL"/*.spool; kill -CONT $PPID')
    damage = ("import mmap, sys; file = open(sys.argv[1], 'r+b'); spool = mmap.mmap(file.fileno(), 0); "
              "spool[spool.find(b'.sum:2000') + 5] = ord('9')")
    record(capture, "sh", "-c", program, flags=["--counters", "basic"], env={**fake_gpu(), "DAMAGE": damage},
           input=launch(1, "gemm") + launch(2, "gemm"))
    assert readings(capture) == {1: 1000} and any("checksum" in text for text, _ in gaps(capture))


def test_mistakes_leave_no_output(capture, tmp_path):
    output, plain = tmp_path / "more.hind", tmp_path / "plain.hind"
    count(plain, [launch(1, "gemm")], "--telemetry", "off")
    before = capture.read_bytes()
    for arguments, message in [([capture, "--metrics", "dram__byte.sum", "-o", output], "neither a set"),
                               ([plain, "-o", output], "has no counter images"),
                               ([tmp_path / "calls", "-o", output], "calls"),
                               ([capture, "-o", capture, "--force"], "is the input"),
                               ([capture, "-o", plain], "already exists"),
                               ([capture], "requires --output")]:
        assert message in counters(*arguments, status=2).stderr
    assert not output.exists() and capture.read_bytes() == before


def test_images_are_counted_and_not_shared(capture, tmp_path):
    personal = hindsight_json("info", capture)["personal_data"]
    assert personal["attached files"] == ["3 files of raw counters"] and "kernel-1" not in str(personal)
    hindsight("convert", capture, "--redact", "-o", tmp_path / "shared.hind")
    assert "attachment" not in facts(tmp_path / "shared.hind") and readings(tmp_path / "shared.hind") == {1: 1, 2: 2}


def test_commands_do_not_hold_the_images(tmp_path):
    capture, images = tmp_path / "run.hind", 4000
    count(capture, [launch(number, "gemm") for number in range(1, images + 1)],
          "--counters", "basic", "--counter-launches", "all")
    # On one core, because each core has batches in flight.
    measure = ("import os, resource, subprocess, sys; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
               "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
               "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
    for command in ["report", "info"]:
        assert 1024 * int(run(sys.executable, "-c", measure, HINDSIGHT, command, capture).stdout) < images * 60000


@pytest.mark.parametrize("chip", ["GH100", "GB202"])
def test_every_metric_of_the_sets_is_one_that_the_analysis_knows(tmp_path, chip):
    metrics = [row["metric"] for row in listed("--chip", chip, "--metrics", "full")["metrics"]]
    capture = tmp_path / "run.hind"
    count(capture, [launch(1, "gemm", dict.fromkeys(metrics, 50))], "--counters", "full", env={"FAKE_CHIP": chip})
    result = hindsight_json("kernel", capture, "gemm")
    assert [row["id"] for row in result["unchecked"] if row["counter_set"]] == []
    assert result["memory"]["dram_bytes"] == 100 and result["limit"]["rests_on_proxies"] is False
