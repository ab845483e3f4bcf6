import csv
import io
import os
import pty
import subprocess

import pytest
from support import HINDSIGHT, hindsight, hindsight_json
from traces import annotation, call, copy, kernel, write_trace

LONG = "void ns::tiled<ns::Shape<128, 64>, " + "ns::Policy<float>, " * 20 + "ns::{}>(float*, int)"
HOSTILE = ["=1+1", "a\x1b[2Jb", "</td><img src=x>|*", 'say "hi", ok']


@pytest.fixture
def trace(tmp_path):
    names = [LONG.format("Relu"), LONG.format("Gelu"), *HOSTILE]
    return write_trace(tmp_path / ("long-" * 30 + ".json"), [
        *(kernel(name, 0, 1_234_567) for name in names), copy(0, 10, 100), call("cuda" + "Long" * 30, 0, 5),
        *(annotation(f"range{n}", 0, n) for n in range(40))], gpu="Simulated GPU with a long name")


@pytest.mark.parametrize("width", [50, 60, 80, 100, 200])
def test_text_fits_the_width(trace, tmp_path, width):
    other = write_trace(tmp_path / "b.json", [kernel(LONG.format("Relu"), 0, 99_000_000, grid=7)], gpu="Other")
    for command in (["stats", "kernels,api,copies"], ["stats", "kernels", "--by", "shape"], ["report"], ["info"],
                    ["report", other], ["diff", other]):
        lines = hindsight(*command, trace, env=os.environ | {"COLUMNS": str(width)}).stdout.splitlines()
        assert max(map(len, lines)) <= width, command


def test_text_shortens_names_and_picks_units(trace):
    text = hindsight("stats", "kernels", trace).stdout
    assert "<Relu>" in text and "<Gelu>" in text and "1.23 ms" in text
    assert LONG.format("Relu") in hindsight("stats", "kernels", "--wide", trace).stdout


def test_only_text_is_cut_to_a_screen(trace):
    assert "and 15 more" in hindsight("stats", "ranges", trace).stdout
    assert "more" not in hindsight("stats", "ranges", "--top", "0", trace).stdout
    assert len(hindsight_json("stats", "ranges", trace)["ranges"]) == 40
    assert len(hindsight_json("stats", "ranges", "--top", "3", trace)["ranges"]) == 3


def test_names_stay_text_in_every_format(trace):
    def output(form):
        return hindsight("stats", "kernels", trace, "--format", form).stdout
    assert {row["name"] for row in hindsight_json("stats", "kernels", trace)["kernels"]} >= set(HOSTILE)
    assert {row["name"] for row in csv.DictReader(io.StringIO(output("csv")))} >= {"'=1+1", 'say "hi", ok'}
    assert "&lt;/td>&lt;img src=x>\\|\\*" in output("markdown")
    assert not any("\x1b" in output(form) for form in ("text", "csv", "markdown", "json"))


@pytest.mark.parametrize("command", [["stats", "kernels,copies"], ["report"], ["info"]])
def test_several_tables_make_one_csv_table(trace, command):
    rows = list(csv.reader(io.StringIO(hindsight(*command, trace, "--format", "csv").stdout)))
    assert rows[0][0] == "table" and len({row[0] for row in rows}) > 2
    assert {len(row) for row in rows} == {len(rows[0])}


@pytest.mark.parametrize("no_colour, coloured", [("", True), ("1", False)])
def test_colour_on_a_terminal(trace, no_colour, coloured):
    reading_end, terminal = pty.openpty()
    subprocess.run([HINDSIGHT, "stats", "api", trace], stdout=terminal, check=True,
                   env=os.environ | {"TERM": "xterm", "NO_COLOR": no_colour})
    assert (b"\x1b[1m" in os.read(reading_end, 4096)) == coloured


def test_a_full_disk_is_an_error(trace):
    with open("/dev/full", "w") as full:
        result = subprocess.run([HINDSIGHT, "report", trace], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, "standard output: cannot be written" in result.stderr) == (2, True)
