"""What `convert` does for every output format: filters, redaction, compression, and never half a file."""

import gzip
import os
import random
import re
import resource
import signal
import subprocess

import pytest

from live import wait_until
from programs import MS, Program
from support import HINDSIGHT, events, hindsight, hindsight_json, run
from traces import kernel, write_trace

FORMATS = re.findall(r"^  \.(\w+)", hindsight("convert", "--help").stdout, re.M)
PARTITIONED = [["--partition", "--to", name] for name in ("csv", "jsonl", "json")]
OUTPUTS = [pytest.param(options, id=" ".join(options)) for options in [["--to", it] for it in FORMATS] + PARTITIONED]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Kernels on two GPUs from two processes, at random times within 100 ms."""
    chance, program = random.Random(1), Program()
    program.add("MARK", "begin", 5 * MS, 0, tid=1)
    for number in range(300):
        program.add("KERNEL", chance.choice(["_Z4gemmPf", "private_softmax"]), 5 * MS + chance.randrange(100 * MS),
                    1000 + number, pid=chance.choice([100, 200]), device=chance.randrange(2), stream=7)
    return program.write(tmp_path_factory.mktemp("job") / "ann-job.hind",
                         facts='process { pid: 200 name: "other" }',
                         run_facts='host: "node7.example.com" user: "annabel"')


@pytest.mark.parametrize("options, keeps", [
    (["--time-range", "20ms:50ms"], lambda it: 25 * MS <= it["start"] < 55 * MS),
    (["--name", "gemm(float"], lambda it: "gemm" in it["name"]),
    (["--device", "1"], lambda it: it.get("device", 1) == 1),
    (["--process", "100", "--time-range", "90ms:"], lambda it: it["pid"] == 100 and it["start"] >= 95 * MS)])
def test_filters_keep_just_what_matches_at_its_time_in_the_run(job, tmp_path, options, keeps):
    part = tmp_path / "part.hind"
    hindsight("convert", job, "-o", part, *options)
    assert sorted(events(part), key=str) == sorted(filter(keeps, events(job)), key=str) != []
    rows = hindsight_json("sql", "SELECT DISTINCT clock_ns - start_ns AS zero FROM kernels", part)["rows"]
    assert rows == [{"zero": 5 * MS}]
    assert "selection" in {finding["id"] for finding in hindsight_json("report", part)["findings"]}


def test_a_selection_holds_nothing_of_the_rest_and_does_not_stand_for_the_whole(job, tmp_path):
    hindsight("convert", job, "-o", tmp_path / "part.hind", "--name", "gemm", "--process", "100")
    content = subprocess.check_output(["zstd", "-dc", tmp_path / "part.hind"])
    assert b"gemm" in content and b"private_softmax" not in content and b"other" not in content
    os.link(job, tmp_path / "whole.hind")
    assert "passed over" not in hindsight("stats", "kernels", tmp_path).stderr
    assert "no event matches" in hindsight("convert", job, "-o", tmp_path / "none.hind", "--name", "absent").stderr


def test_what_a_table_loses_of_a_log_is_said_plainly(tmp_path):
    (tmp_path / "a.log").write_text("one\ntwo\n")
    assert "the line number of 2 events" in hindsight("convert", tmp_path / "a.log", "-o", tmp_path / "a.csv").stderr


def test_what_a_table_loses_of_a_trace_is_said_in_words(tmp_path):
    program = Program()
    program.add("KERNEL", "gemm", 0, 10, device=0, stream=7, correlation=1, carveout_percent=50, local_total_bytes=64)
    told = hindsight("convert", program.write(tmp_path / "a.hind"), "-o", tmp_path / "a.csv", "--table",
                     "kernels").stderr
    assert "the shared memory carveout and total local memory of 1 event" in told


@pytest.mark.parametrize("name", ["hind", "csv", "pftrace"])
def test_only_a_time_range_costs_another_reading(job, tmp_path, name):
    def bytes_read(*options):
        run("strace", "-f", "-P", job, "-e", "trace=pread64", "-o", tmp_path / "calls", HINDSIGHT, "convert", job,
            "--force", "-o", tmp_path / f"a.{name}", *options, env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"})
        return sum(map(int, re.findall(r"= (\d+)$", (tmp_path / "calls").read_text(), re.M)))

    assert 0 < bytes_read("--name", ".", "--device", "0,1") <= 1.1 * bytes_read()


def test_a_device_that_did_no_work_is_pointed_out(job, tmp_path):
    told = hindsight("convert", job, "--device", "1,9", "-o", tmp_path / "a.hind").stderr
    assert re.findall("--device: (.*)", told) == ["GPU 9 did no work. These did: 0, 1."]


def content_of(path):
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    whole = b"".join(bytes(file.relative_to(path)) + file.read_bytes() for file in files if file.is_file())
    return subprocess.run(["zstd", "-dcf"], input=whole.removeprefix(b"."), capture_output=True, check=True).stdout


@pytest.mark.parametrize("output", OUTPUTS)
def test_every_format_is_filtered_and_redacted(job, tmp_path, output):
    (tmp_path / "key").write_text("a key that is long enough for the purpose")
    assert "redacted: " in hindsight("convert", job, "-o", tmp_path / "out", *output, "--name", "gemm", "--redact",
                                     "--key", tmp_path / "key").stderr
    content = content_of(tmp_path / "out")
    assert b"gemm" in content
    assert [word for word in (b"private_softmax", b"node7", b"annabel", b"ann-job") if word in content] == []


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_full_disk_leaves_nothing(job, tmp_path, output):
    # TBB does not free what a pipeline holds when one of its stages throws.
    result = hindsight("convert", job, "-o", tmp_path / "out", *output, status=2,
                       env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"},
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)))
    assert re.search(r"/out\S*: cannot be written", result.stderr) and os.listdir(tmp_path) == []


@pytest.fixture(scope="module")
def slow_input(tmp_path_factory):
    """Many links to one file, which take seconds to convert."""
    folder = tmp_path_factory.mktemp("slow")
    trace = write_trace(folder / "0.json", [kernel(f"k{n % 50}", 1000 * n, 500) for n in range(20_000)])
    for number in range(1, 300):
        os.link(trace, folder / f"{number}.json")
    return folder


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])
@pytest.mark.parametrize("output", OUTPUTS)
def test_a_stopped_conversion_keeps_the_old_output(job, slow_input, tmp_path, output, ending):
    out = tmp_path / "out"
    hindsight("convert", job, "-o", out, *output)
    before = content_of(out)
    with subprocess.Popen([HINDSIGHT, "convert", slow_input, "-o", out, "--force", *output],
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as conversion:
        wait_until(lambda: len(os.listdir(tmp_path)) > 1)
        conversion.send_signal(ending)
    assert conversion.returncode == -ending and content_of(out) == before
    assert [name for name in os.listdir(tmp_path) if ending == signal.SIGINT or name[0] != "."] == ["out"]


@pytest.mark.parametrize("name", ["csv", "jsonl", "json", "pftrace", "folded"])
def test_compressed_and_piped_output_is_the_same(job, tmp_path, name):
    for file in (f"a.{name}", f"a.{name}.gz", f"A.{name.upper()}.ZST"):
        hindsight("convert", job, "-o", tmp_path / file)
    plain = (tmp_path / f"a.{name}").read_bytes()
    assert gzip.decompress((tmp_path / f"a.{name}.gz").read_bytes()) == plain
    assert subprocess.check_output(["zstd", "-dc", tmp_path / f"A.{name.upper()}.ZST"]) == plain
    assert subprocess.check_output([HINDSIGHT, "convert", job, "-o", "-", "--to", name]) == plain


def test_only_a_folder_that_an_export_made_is_replaced(job, tmp_path):
    def partition(folder, *options, **expected):
        return hindsight("convert", job, "--partition", "--to", "csv", "-o", f"{folder}/", *options, **expected).stderr

    (tmp_path / "notes.txt").write_text("mine")
    assert "never replaced" in partition(tmp_path, "--force", status=2)
    partition(tmp_path / "tables")
    (tmp_path / "tables/stale.csv").write_text("")
    assert "add --force" in partition(tmp_path / "tables", status=2)
    partition(tmp_path / "tables", "--force")
    assert sorted(os.listdir(tmp_path)) == ["notes.txt", "tables"] and not (tmp_path / "tables/stale.csv").exists()


@pytest.mark.parametrize("options, advice", [
    (["-o", "a.hind.gz"], "compression is not for .hind"), (["-o", "a.html", "--partition"], "write .*csv"),
    (["-o", "a.pftrace", "--table", "kernels"], "--table is not for"), (["-o", "-"], "give --to"),
    (["-o", "a.csv.zst", "--compress", "gzip"], "Leave out one"), (["-o", "a", "--partition"], "a folder .* give --to"),
    (["-o", "-", "--to", "sqlite"], "Give -o a file name"), (["-o", "a.csv", "--time-range", "soon"], "--time-range")])
def test_options_that_do_not_fit_the_format(job, tmp_path, options, advice):
    assert re.search(advice, hindsight("convert", job, *options, status=2, cwd=tmp_path).stderr)
    assert os.listdir(tmp_path) == []
