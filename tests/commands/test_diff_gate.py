"""The gate, budgets, output for CI, summary files and trends, on simulated runs."""

import gzip
import json
import shutil
from xml.etree import ElementTree

import pytest
from diffs import checked_diff, simulate
from support import ROOT, corpus_file, hindsight, hindsight_json
from traces import annotation, kernel, write_trace

SAMPLES = ROOT / "samples/captures"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    changes = {"base": [], "same": [], "slower": ["scale=1.08"], "close": ["scale=1.02"], "registers": ["registers"]}
    return {name: simulate(folder / name, *change, seed=seed) for seed, (name, change) in enumerate(changes.items(), 1)}


@pytest.mark.parametrize("after, budget, status, gate", [
    ("same", "3%", 0, "passed"), ("slower", "2%", 1, "failed"), ("slower", "15%", 0, "passed"),
    ("close", "2%", 3, "undecided"),
])
def test_the_gate_passes_only_inside_the_budget(runs, after, budget, status, gate):
    result = hindsight_json("diff", runs["base"], runs[after], "--max-slowdown", budget, status=status)
    assert result["gate"] == gate
    assert (result["ratio_high"] <= 1 + float(budget[:-1]) / 100) == (status == 0)
    assert ("settle it" in result["checks"][0]["text"]) == (status == 3) == (result["runs_needed"] is not None)


def test_without_a_gate_a_regression_exits_with_0(runs):
    result = hindsight_json("diff", runs["base"], runs["slower"])
    assert (result["verdict"], result["gate"], result["checks"]) == ("regressed", None, [])


def test_one_run_a_side_passes_only_on_a_stated_noise_floor(runs):
    base, same, slower = (min(runs[name].iterdir()) for name in ("base", "same", "slower"))
    assert "--noise-floor" in hindsight("diff", base, same, "--max-slowdown", "20%", status=3).stdout
    hindsight("diff", runs["base"], same, "--max-slowdown", "20%", status=3)
    hindsight("diff", base, same, "--max-slowdown", "20%", "--noise-floor", "2%")
    hindsight("diff", base, slower, "--max-slowdown", "0.5%", "--noise-floor", "2%", status=1)


def checks(runs, tmp_path, text, status, encoding="utf-8"):
    (tmp_path / "budgets").write_bytes(text.encode(encoding))
    result = hindsight_json("diff", runs["base"], runs["registers"], "--budgets", tmp_path / "budgets", status=status)
    return [(check["outcome"], check["kind"], check["name"], check["budget"]) for check in result["checks"]]


def test_budgets_for_kernels_and_ranges(runs, tmp_path):
    text = "# Agreed\nstep 10%\nkernel layer_norm 5%  # hot\nkernel ^flash 5%\nrange ^norm$ 4%\nkernel typo 1%\n"
    result = checks(runs, tmp_path, text, status=1)
    assert result[:2] == [("failed", "kernel", "layer_norm", 0.05), ("failed", "range", "norm, on the GPU", 0.04)]
    assert {("undecided", "kernel", "typo", 0.01), ("passed", "step", "step time", 0.1),
            ("passed", "kernel", "flash_attention_forward", 0.05)} < set(result)
    assert checks(runs, tmp_path, "kernel typo 1%", status=3) == [("undecided", "kernel", "typo", 0.01)]
    assert len(checks(runs, tmp_path, "kernel * 40%", status=0)) == 200


@pytest.mark.parametrize("text, encoding", [
    ("kernel layer_norm 2.5%", "utf-8"),
    ("\r\n  Kernel\tlayer_norm\t2.5 %\r\n", "utf-16"),
    ("Our budgets\n\nKind,Name,Budget\nkernel,layer_norm,2.5%,\n,,\n", "utf-8-sig"),
    ('"kernel";"layer_norm";"2,5%"', "utf-8"),
    ("kernel;layer_norm;2,5\xa0%", "utf-8"),
    ('kernel,layer_norm,"2,5%"', "utf-8"),
])
def test_budgets_as_people_save_them(runs, tmp_path, text, encoding):
    assert checks(runs, tmp_path, text, 1, encoding) == [("failed", "kernel", "layer_norm", 0.025)]


def test_a_comma_between_fields_is_no_decimal_comma(runs, tmp_path):
    assert checks(runs, tmp_path, "range,layer 2,5%", status=3) == [("undecided", "range", "layer 2", 0.05)]


@pytest.mark.parametrize("text, words", [
    ("step 2%\nkernel gemm 5", "line 2"), ("kernal gemm 5%", "line 1"), ("kernel gemm -5%", "line 1"),
    ("kernel gemm5%", "line 1"), ("# nothing", "no budget"),
])
def test_a_bad_budget_is_named(runs, tmp_path, text, words):
    (tmp_path / "budgets").write_text(text)
    assert words in hindsight("diff", runs["base"], runs["same"], "--budgets", tmp_path / "budgets", status=2).stderr


def test_junit_has_a_case_for_each_check_and_keeps_names_text(tmp_path):
    name = 'k<a & "b">]]>\x01\uffff'
    sides = [write_trace(tmp_path / f"{time}.json", [kernel(name, 0, time), kernel("same", time, 9_000_000)])
             for time in (1_000_000, 2_000_000)]
    (tmp_path / "budgets").write_text("kernel k< 5%\nkernel same 9%\nkernel typo 1%")
    options = ["--format", "junit", "--noise-floor", "1%"]
    output = hindsight("diff", *sides, *options, "--budgets", tmp_path / "budgets", status=1).stdout
    [suite] = ElementTree.fromstring(output)
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [(case.get("name")[:13], [child.tag for child in case]) for case in suite.iter("testcase")] == [
        (name[:13], ["failure"]), ("typo", ["error"]), ("same", [])]
    assert suite.find("system-out").text.startswith("REGRESSED")


def test_markdown_opens_with_the_verdict_and_its_findings(runs):
    lines = hindsight("diff", runs["base"], runs["slower"], "--format", "markdown").stdout.splitlines()
    assert lines[0].startswith("### REGRESSED") and next(filter(None, lines[1:])).startswith("- **+")


def without_files(result):
    return result | {"runs": [run | {"file": None} for run in result["runs"]]}


def summarize(output, *inputs):
    output.parent.mkdir(exist_ok=True)
    hindsight("summarize", *inputs, "-o", output)
    return output


def test_a_summary_stands_in_for_its_captures_on_either_side(runs, tmp_path):
    base, after = (summarize(tmp_path / name, runs[name]) for name in ("base", "registers"))
    expected = without_files(hindsight_json("diff", runs["base"], runs["registers"]))
    for sides in ((base, runs["registers"]), (runs["base"], after), (base, after)):
        assert without_files(hindsight_json("diff", *sides)) == expected
    hindsight("summarise", runs["base"], "-o", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == base.read_bytes()
    assert "--force" in hindsight("summarize", runs["base"], "-o", base, status=2).stderr


@pytest.mark.parametrize("pattern, sides", [("ncu/flashattn-{}-small.ncu-rep", ("before", "after")),
                                            ("nsys/nsysai-mfu-{}.sqlite", ("before", "after"))])
def test_summaries_of_real_files_give_the_same_diff(tmp_path, pattern, sides):
    files = [corpus_file(pattern.format(side)) for side in sides]
    summaries = [summarize(tmp_path / file.name, file) for file in files]
    assert without_files(hindsight_json("diff", *summaries)) == without_files(hindsight_json("diff", *files))
    assert all(b"planted-secret" not in summary.read_bytes() for summary in summaries)


def test_a_folder_mixes_summaries_and_captures_and_counts_each_run_once(runs, tmp_path):
    first, second, *_ = sorted(runs["base"].iterdir())
    text = summarize(tmp_path / "mixed/both", first, second).read_bytes()
    (tmp_path / "mixed/zipped").write_bytes(gzip.compress(text.replace(b"\n", b"\r\n")))
    shutil.copy(first, tmp_path / "mixed")
    assert hindsight_json("diff", tmp_path / "mixed", runs["same"])["runs_before"] == 2


def test_ranks_summarised_apart_are_one_run(tmp_path):
    for number in range(3):
        for rank in range(2):
            trace = write_trace(tmp_path / f"traces/{number}-{rank}.json", [kernel("k", 0, 10**6 + number)], rank=rank)
            summarize(tmp_path / "summaries" / trace.name, trace)
    result = checked_diff(tmp_path / "summaries", tmp_path / "traces")
    assert (result["verdict"], [run["recordings"] for run in result["runs"]]) == ("equivalent", [2] * 6)


def test_a_summary_keeps_a_death_and_no_secret_or_folder(runs, tmp_path):
    dead = summarize(tmp_path / "dead", simulate(tmp_path / "runs", "signal=11", "scale=0.5", runs=1))
    assert hindsight_json("diff", runs["base"], dead)["verdict"] == "not-comparable"
    trace = write_trace(tmp_path / "t.json", [annotation("fetch token=abcdef123456 now", 0, 10)])
    text = summarize(tmp_path / "s", trace).read_text()
    assert ("abcdef123456" in text, str(tmp_path) in text, "fetch" in text) == (False, False, True)


def test_summary_version_1_keeps_opening():
    result = hindsight_json("diff", ROOT / "tests/fixtures/summary-1.json", SAMPLES / "simulated-after.hind")
    # The sample's attention goes from 420 to 565 us, and is launched twelve times a step.
    assert result["findings"][0]["delta_ns"] == pytest.approx(12 * 145_000, rel=0.02)


@pytest.mark.parametrize("damage, words", [
    (lambda text: text[:len(text) // 2], "not whole JSON"),
    (lambda text: text.replace('_summary": 1', '_summary": 3'), "version 3"),
    (lambda text: text.replace('"steady_ns"', '"other"'), '"steady_ns" is missing'),
    (lambda text: text.replace('"sequence": [', '"sequence": [99999,'), '"sequence"'),
    (lambda text: text.replace('["kernel",', '["kernel",9999'), '"texts"'),
    (lambda text: text.replace('"faults": [', '"faults": ' + "[" * 10**6), "not whole JSON"),
    (lambda text: text.replace('"faults": [', '"a": 1e-999, "faults": ['), "not whole JSON"),
])
def test_a_damaged_summary_is_refused(tmp_path, damage, words):
    (tmp_path / "summary").write_text(damage((ROOT / "tests/fixtures/summary-1.json").read_text()))
    error = hindsight("diff", tmp_path / "summary", SAMPLES / "simulated-after.hind", status=2).stderr
    assert str(tmp_path / "summary") in error and words in error


def test_a_summary_is_plain_json_and_other_commands_say_that_it_has_no_events(runs, tmp_path):
    assert len(json.loads(summarize(tmp_path / "s", runs["base"]).read_text())["recordings"]) == 5
    assert "no events" in hindsight("stats", "kernels", tmp_path / "s").stderr
    assert hindsight("diff", tmp_path / "s", runs["same"]).stderr == ""


def test_trend_shows_where_each_change_came_in(tmp_path):
    versions = [[], ["driver_version=575"], ["algorithm"], ["algorithm", "signal=6"], ["algorithm", "spill"]]
    sides = [simulate(tmp_path / f"v{at}", *changes, runs=3, seed=at + 1) for at, changes in enumerate(versions)]
    sides[0] = summarize(tmp_path / "v0.json", sides[0])
    result = hindsight_json("trend", *sides)
    assert [version["verdict"] for version in result["versions"]] == [
        None, "equivalent", "regressed", "not-comparable", "regressed"]
    assert [(change["version"][-2:], change["id"]) for change in result["changes"] if change["delta_ns"] > 5e6] == [
        ("v2", "kernel-choice"), ("v4", "memory-pressure")]
    assert "driver 570.124 -> 575" in hindsight("trend", *sides).stdout
    assert "two versions" in hindsight("trend", sides[0], status=2).stderr


def test_trend_gives_several_obstacles_as_sentences(tmp_path):
    sides = [write_trace(tmp_path / f"{at}.json", []) for at in range(2)]
    last_line = hindsight("trend", *sides).stdout.split("not-comparable\n")[1].split("\n")[0]
    assert last_line.strip() == "The before side has no timed activity. The after side has no timed activity."


def test_trend_sees_creep_that_no_one_version_shows(tmp_path):
    sides = [write_trace(tmp_path / f"{at}.json", [kernel("k", 0, round(10**7 * 1.03**at))]) for at in range(5)]
    result = hindsight_json("trend", *sides)
    assert [it["verdict"] for it in (result, *result["versions"][1:])] == ["regressed"] + ["equivalent"] * 4
    assert "crept" in hindsight("trend", *sides).stdout
