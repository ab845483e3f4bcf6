"""Converting, inspecting and refusing files."""

import gzip
import re
import sqlite3
import subprocess

import pytest
from support import ROOT, decode, hindsight, hindsight_json
from traces import annotation, call, kernel, write_trace

COMMANDS = (["stats", "kernels"], ["report"], ["info"], ["convert", "-o", "never.hind"])


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "a.json", [kernel("scale", 1000 * n + n % 7, 500) for n in range(300)]
                       + [call("cudaFree", 0, 7), annotation("at /home/ann/train.py", 0, 9)],
                       gpu="Simulated", host_name="node7")


@pytest.fixture
def capture(trace, tmp_path):
    hindsight("convert", trace, "-o", tmp_path / "a.hind")
    return tmp_path / "a.hind"


def test_stock_tools_read_a_capture(capture):
    chunks = decode(subprocess.check_output(["zstd", "-dc", capture]))["chunk"]
    columns = {(column["kind"][0], column["field"][0]): column
               for chunk in chunks for column in chunk.get("column", [])}

    def values(field):
        column = columns["KERNEL", field]
        sums = [sum(column["values"][:n + 1]) for n in range(len(column["values"]))]
        return [value * column.get("scale", [1])[0] for value in (sums if "delta" in column else column["values"])]

    assert values("START") == [1000 * n + n % 7 for n in range(300)]
    assert values("DURATION") == [500] * 300
    assert {chunks[0]["definitions"][0]["text"][index - 1] for index in values("NAME")} == {"scale"}


def test_info_lists_contents_and_personal_data(capture):
    info = hindsight_json("info", capture)
    assert (info["intact"], info["files"][0]["format"]) == (True, "Hindsight capture")
    assert {row["kind"]: row["events"] for row in info["contents"]} == {"kernel": 300, "runtime call": 1, "range": 1}
    assert info["personal_data"]["host names"] == ["node7"]
    assert info["personal_data"]["home folders in events"] == ["/home/ann"]


def test_cut_capture_opens_and_conversion_keeps_the_loss(capture, tmp_path):
    capture.write_bytes(capture.read_bytes()[:-70])
    assert "Lost 1 range event" in hindsight("convert", capture, "-o", tmp_path / "b.hind").stderr
    for path in (capture, tmp_path / "b.hind"):
        report = hindsight_json("report", path)
        assert (report["complete"], report["kernels"][0]["count"]) == (False, 300)
        assert report["findings"][0]["title"] == "At least 1 event is missing"


@pytest.mark.parametrize("size", [1, 5, 30, 60])
def test_the_shortest_prefixes_open(capture, size):
    capture.write_bytes(capture.read_bytes()[:size])
    for command in (["stats", "kernels"], ["report"], ["info"], ["diff", capture]):
        assert "cut short" in hindsight(*command, capture).stderr


def test_capture_with_a_damaged_start_or_in_gzip_opens(capture, tmp_path):
    (tmp_path / "zipped").write_bytes(gzip.compress(capture.read_bytes()))
    capture.write_bytes(bytes(20) + capture.read_bytes()[20:])
    assert "unreadable bytes" in hindsight("report", capture).stderr
    for path in (capture, tmp_path / "zipped"):
        assert hindsight_json("stats", "kernels", path)["kernels"][0]["count"] == 300


def test_merged_inputs_stay_separate_recordings(tmp_path):
    ranks = [write_trace(tmp_path / f"{rank}.json", [kernel("k", 0, 10 + rank)], rank=rank) for rank in range(2)]
    hindsight("convert", *ranks, "-o", tmp_path / "job.hind")
    gpus = hindsight_json("report", tmp_path / "job.hind")["gpus"]
    assert [(gpu["rank"], gpu["busy_ns"]) for gpu in gpus] == [(0, 10), (1, 11)]


def test_outputs_and_inputs_are_not_overwritten(trace, capture):
    before = capture.read_bytes()
    assert "--force" in hindsight("convert", trace, "-o", capture, status=2).stderr
    assert "also an input" in hindsight("convert", capture, "-o", capture, "--force", status=2).stderr
    assert capture.read_bytes() == before
    hindsight("convert", trace, "-o", capture, "--force")
    assert capture.read_bytes() != before


@pytest.mark.parametrize("content, cause", [
    (None, "No such file"),
    (b"", "empty"),
    (b"just some text\n", "not a format"),
    (b'{"name": "package"}', "not a format"),
    (gzip.compress(b"text"), "not a format"),
    (b"\x1f\x8b" + bytes(range(200)), "damaged"),
    (b"SQLite format 3\0" + b"\xff" * 5000, "SQLite database"),
])
def test_unusable_input_is_named_with_its_cause(tmp_path, capture, content, cause):
    path = tmp_path / "input.hind"
    if content is not None:
        path.write_bytes(content)
    for command in (*COMMANDS, ["diff", capture]):
        result = hindsight(*command, path, status=2, cwd=tmp_path)
        assert (result.stdout, str(path) in result.stderr, cause in result.stderr) == ("", True, True)
    assert not (tmp_path / "never.hind").exists()


def test_other_databases_and_empty_folders_are_refused(tmp_path):
    assert "holds no capture" in hindsight("report", tmp_path, status=2).stderr
    sqlite3.connect(tmp_path / "shop.db").execute("CREATE TABLE orders (id)")
    assert "not an Nsight Systems export" in hindsight("report", tmp_path / "shop.db", status=2).stderr


@pytest.mark.parametrize("arguments, advice", [
    (["stats", "kernel"], "Choose from: kernels"),
    (["stats", "kernels", "--time-range", "1:2"], "such as 1.5s"),
    (["stats", "kernels", "--time-range", "2s:1s"], "earlier time first"),
    (["stats", "kernels", "--format", "xml"], "stats --help"),
    (["convert", "-o", "out.txt"], "Use .hind"),
    (["diff", "--noise-floor", "2", "x"], "percent sign"),
    (["explain"], "no command 'explain'. The commands are record, "),
    (["kernel", "gemm"], "The order is `hindsight kernel INPUT NAME`"),
    (["convert", "--redact", "--key", "", "-o", "a.hind"], "--key: its value is empty"),
])
def test_bad_usage_says_what_to_do(trace, arguments, advice):
    assert advice in hindsight(*arguments, trace, status=2).stderr


@pytest.mark.parametrize("command", ["record", "report", "stats", "diff", "convert", "info"])
def test_help_has_examples(command):
    assert f"  hindsight {command} " in hindsight(command, "--help").stdout


def test_a_folder_counts_a_trace_and_its_conversion_once(capture, tmp_path):
    assert hindsight_json("stats", "kernels", tmp_path)["kernels"][0]["count"] == 300
    assert "was converted from it" in hindsight("stats", "kernels", tmp_path).stderr
    (tmp_path / "a.json").write_text((tmp_path / "a.json").read_text().replace("node7", "node8"))
    assert hindsight_json("stats", "kernels", tmp_path)["kernels"][0]["count"] == 600


def test_losses_travel_with_the_figures(capture):
    capture.write_bytes(capture.read_bytes()[:-5])
    assert "cut short" in hindsight_json("stats", "api", capture)["losses"][0]
    assert "cut short" in hindsight("stats", "api", capture, "--format", "markdown").stdout


def test_missing_ranks_are_named(tmp_path):
    [finding] = hindsight_json("report", write_trace(tmp_path / "1.json", [kernel("k", 0, 1)], rank=1))["findings"]
    assert finding["evidence"] == ["The job has 2 ranks; missing: 0"]


def test_gzip_damage_that_upsets_the_decompressors_counts(tmp_path):
    (tmp_path / "log.gz").write_bytes(bytes.fromhex(
        "1f8b0800000000000203738c0ff1f776f5b32dcecc2dcd492c494de1ca28292928b6d2d74fb44a7248d6b7cf4eadb44d51d0d52d482c"
        "2e2ecf2f4a5148e5d205012757234f3f858020cf30c71057056fd748b028e52310700100e00abbd855000000"))
    assert "log.gz: its compression is damaged" in hindsight("report", tmp_path / "log.gz", status=2).stderr


def test_a_query_after_its_input_is_pointed_out(trace):
    assert "The order is `hindsight sql QUERY INPUT`" in hindsight("sql", trace, "SELECT 1", status=2).stderr


def test_the_manual_lists_the_variables_that_are_kept():
    source = (ROOT / "formats/privacy.cpp").read_text().split("kAllowedVariables")[1].split(";")[0]
    manual = (ROOT / "docs/inputs.md").read_text().split("### Variables that are kept")[1]
    assert re.findall(r"[A-Z][A-Z0-9_]{5,}", manual) == re.findall(r'"(\w+)"', source)
