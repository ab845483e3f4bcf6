"""The CSV of `nsys stats` and nvprof. All inputs here are simulated."""

import json
import random
import statistics

import pytest
from diffs import by_name, checked_diff
from sheets import FIGURES, SAVED_AS, TRACE_HEADER, nsys_summary, nsys_trace, written
from support import corpus_files, events, facts, hindsight, hindsight_json
from traces import call, copy, kernel, write_trace

CHANCE = random.Random(7)
LAUNCHES = [(name, CHANCE.randrange(mean - 200, mean + 200))
            for _ in range(40) for name, mean in (("scale(float *, int)", 21_000), ("reduce", 8_000))]

NVPROF_START = """==100== NVPROF is profiling process 100, command: ./app
the program's "own output
==100== Profiling application: ./app --token hunter2-hunter2
==100== Profiling result:
"""
NVPROF_TRACE = NVPROF_START + """\
"Start","Duration","Grid X","Grid Y","Grid Z","Block X","Block Y","Block Z","Registers Per Thread","Static SMem",\
"Dynamic SMem","Size","Throughput","SrcMemType","DstMemType","Device","Context","Stream","Name","Correlation_ID"
s,us,,,,,,,,KB,B,MB,GB/s,,,,,,,
1.000000,400.000000,,,,,,,,,,3.814697,9.313226,"Pinned","Device","Simulated GPU (0)","1","7","[CUDA memcpy HtoD]",1
1.000450,1.568000,,,,,,,,,,0.000977,0.608210,"Device",,"Simulated GPU (0)","1","7","[CUDA memset]",2
1.000490,5.000000,,,,,,,,,,,,,,,,,"cudaLaunchKernel (scale(float*, int))",3
1.000500,20.001000,3907,2,1,256,1,1,16,1.500000,64,,,,,"Simulated GPU (0)","1","7","scale(float*, int)",3
"""
NVPROF_SUMMARY = NVPROF_START + """\
"Type","Time(%)","Time","Calls","Avg","Min","Max","Name"
,%,ms,,us,us,ms,
"GPU activities",90.497738,0.400000,1,400.000000,400.000000,0.400000,"[CUDA memcpy HtoD]"
"GPU activities",9.502262,0.063001,3,21.000333,20.000000,0.022000,"scale(float*, int)"
"API calls",100.000000,0.450000,1,450.000000,450.000000,0.450000,"cudaMemcpy"
"""


def stats(path, tables="kernels,copies,memsets,api,ranges", *options):
    result = hindsight_json("stats", tables, path, *options)
    return {table: result[table] for table in tables.split(",")}


def figures(rows, *keys):
    return {row["name"]: tuple(row[key] for key in keys) for row in rows}


def scaled(name, factor):
    return [(it, round(duration * factor) if it == name else duration) for it, duration in LAUNCHES]


@pytest.mark.parametrize("path", corpus_files("synthetic/n*.csv"))
def test_the_corpus_layouts_hold_two_launches(path):
    [row] = stats(path)["kernels"]
    assert (row["count"], row["total_ns"], row["min_ns"], row["max_ns"]) == (2, 42_000, 20_000, 22_000)
    assert row["median_ns"] == (None if path.name == "nvprof-summary.csv" else 21_000)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_long_file_loses_nothing_where_it_is_cut_into_pieces(tmp_path, ending):
    chance = random.Random(2)
    names = [f"k{at}<" + "int,\n " * chance.randrange(40) + ">()" for at in range(20)]
    names.append("long<" + "a, " * 200_000 + ">")
    launches = [(chance.choice(names[:-1]), chance.randrange(1000)) for _ in range(12_000)]
    launches.insert(5000, (names[-1], 7))
    text = nsys_trace(launches).replace('"\n', '"' + ending) + "1,2" + ending
    result = hindsight("stats", "kernels", written(tmp_path / "a", text), "--format", "json")
    assert figures(json.loads(result.stdout)["kernels"], "count", "total_ns") == {
        name: (len(times), sum(times)) for name in names for times in [[it for of, it in launches if of == name]]}
    assert f"skipped: 1, from line {len(launches) + 2} on" in result.stderr


def test_an_nsys_trace_keeps_each_launch_and_recovers_small_sizes(tmp_path):
    path = written(tmp_path / "a", nsys_trace([("scale(float *, int)", 20_000)]) + (
        "1700000000123456789,661398,5,,,,,,,,,,4.194,6337.593,Pinned,Device,Simulated GPU (1),1,,9,"
        "[CUDA memcpy Host-to-Device]\n"
        "1700000000223456789,1280,6,,,,,,,,,,0.000,3.125,Device,Pageable,Simulated GPU (1),1,,9,[CUDA memcpy DtoH]\n"
        "1700000000323456789,1280,7,,,,,,,,,,0.000,,Device,,Simulated GPU (1),1,,9,[CUDA memset]\n"))
    assert events(path, "KERNEL") == [{
        "kind": "KERNEL", "name": "scale(float *, int)", "start": 10**9, "duration": 20_000, "correlation": 0,
        "device": 1, "context": 1, "stream": 7, "grid_x": 64, "grid_y": 2, "grid_z": 1, "block_x": 256, "block_y": 1,
        "block_z": 1, "registers": 16, "shared_bytes": 49_152, "dynamic_shared_bytes": 49_152, "attributes": {}}]
    assert [(it["name"], it["start"], it.get("bytes")) for it in events(path)[1:]] == [
        ("Memcpy HtoD (Pinned -> Device)", 1700000000123456789, 4 << 20),
        ("Memcpy DtoH (Device -> Pageable)", 1700000000223456789, 4),
        ("Memset (Device)", 1700000000323456789, None)]
    assert facts(path)["device"] == [{"ordinal": [1], "name": ["Simulated GPU"]}]


def test_an_nvprof_trace_has_its_units_in_a_row(tmp_path):
    path = written(tmp_path / "a", NVPROF_TRACE)
    assert [(it["name"], it["start"], it["duration"], it.get("bytes"), it.get("shared_bytes"), it["pid"])
            for it in events(path)] == [
        ("scale(float*, int)", 1_000_500_000, 20_001, None, 1600, 100),
        ("Memcpy HtoD (Pinned -> Device)", 10**9, 400_000, 4_000_000, None, 100),
        ("Memset (Device)", 1_000_450_000, 1568, 1024, None, 100),
        ("cudaLaunchKernel", 1_000_490_000, 5000, None, None, 100)]
    assert facts(path)["run"][0]["command"] == ["./app", "--token", "***"]


def test_older_titles(tmp_path):
    summary = "Time(%),Total Time (ns),Instances,Average,Minimum,Maximum,Name\n100.0,42000,2,21000.0,20000,22000,k\n"
    nvprof = ('"Time(%)","Time","Calls","Avg","Min","Max","Name"\n%,us,,us,us,us,\n100.0,42.0,2,21.0,20.0,22.0,"k"\n\n'
              '==9== API calls:\n"Time(%)","Time","Calls","Avg","Min","Max","Name"\n%,ms,,ms,ms,ms,\n'
              '100.0,1.5,1,1.5,1.5,1.5,"cudaMalloc"\n')
    trace = ('"Start","Duration","Grid X","Device","Context","Stream","Name"\nms,us,,,,,\n'
             '1.0,20.0,1,"G (0)","1","7","k [102]"\n2.0,22.0,1,"G (0)","1","7","k [110]"\n')
    for text in (summary, trace, nvprof):
        found = stats(written(tmp_path / "a", text))
        assert figures(found["kernels"], "count", "total_ns", "min_ns", "max_ns") == {"k": (2, 42_000, 20_000, 22_000)}
    assert figures(found["api"], "total_ns") == {"cudaMalloc": (1_500_000,)}


def test_a_summary_gives_what_it_says_and_nothing_else(tmp_path):
    path = written(tmp_path / "a.csv", nsys_summary(LAUNCHES))
    hindsight("convert", path, "-o", tmp_path / "a.hind")
    for source in (path, tmp_path / "a.hind"):
        for name, row in by_name(stats(source)["kernels"]).items():
            times = [duration for it, duration in LAUNCHES if it == name]
            assert [row[key] for key in ("count", "total_ns", "min_ns", "max_ns", "median_ns", "p95_ns")] == [
                40, sum(times), min(times), max(times), statistics.median(times), None]
            assert row["stddev_ns"] == pytest.approx(statistics.stdev(times), abs=0.06)
        report = hindsight_json("report", source)
        assert (report["complete"], report["gpus"], len(report["kernels"])) == (True, [], 2)
        assert [it["id"] for it in report["findings"]] == ["summary-file"]
        assert events(source) == []
    assert "80" in hindsight("sql", "SELECT sum(count) FROM stats_kernels", path).stdout
    for option in (("--time-range", "0:1s"), ("--device", "0")):
        assert stats(path, "kernels", *option)["kernels"] == []
    hindsight("convert", "--name", "reduce", path, "-o", tmp_path / "b.hind")
    assert figures(stats(tmp_path / "b.hind")["kernels"], "count") == {"reduce": (40,)}


def test_a_trillion_launches_are_exact_and_cost_nothing(tmp_path):
    def summary(name, total):
        return written(tmp_path / name, f"Time (%),Total Time (ns),Instances,Name\n100.0,{total},{10**12},k\n")
    before = summary("a", 21 * 10**15 + 1)
    assert figures(stats(before)["kernels"], "count", "total_ns", "min_ns", "median_ns", "stddev_ns") == {
        "k": (10**12, 21 * 10**15 + 1, None, None, None)}
    assert checked_diff(before, summary("b", 28 * 10**15))["verdict"] == "regressed"


def test_summaries_add_up_without_quantiles_and_a_repeated_trace_counts_once(tmp_path):
    written(tmp_path / "two/a", nsys_summary(LAUNCHES[:30]))
    written(tmp_path / "two/b", nsys_trace(LAUNCHES[30:]))
    times = [duration for name, duration in LAUNCHES if name == "reduce"]
    row = by_name(stats(tmp_path / "two")["kernels"])["reduce"]
    assert (row["count"], row["total_ns"], row["max_ns"], row["median_ns"]) == (40, sum(times), max(times), None)
    assert row["stddev_ns"] == pytest.approx(statistics.stdev(times), abs=0.1)
    trace = written(tmp_path / "one/a", nsys_trace(LAUNCHES))
    written(tmp_path / "one/b", nsys_summary(LAUNCHES))
    assert stats(tmp_path / "one") == stats(trace)


def test_summaries_of_the_same_launches_count_once_and_those_of_ranks_add_up(tmp_path):
    def summary(name, launches):
        return written(tmp_path / name, nsys_summary(launches) + nsys_summary([("[CUDA memset]", 1024)], "Count",
                                                                              "Operation"))

    alone = summary("run/a", LAUNCHES)
    written(tmp_path / "run/b", nsys_summary(LAUNCHES[::-1]))
    summary("run/c", LAUNCHES)
    assert stats(tmp_path / "run") == stats(alone)
    summary("ranks/a", LAUNCHES[:40])
    summary("ranks/b", LAUNCHES[40:])
    found = stats(tmp_path / "ranks")
    assert sum(row["total_ns"] for row in found["kernels"]) == sum(duration for _, duration in LAUNCHES)
    assert [row["count"] for row in found["memsets"]] == [2]


@pytest.mark.parametrize("command", [["stats", "kernels"], ["report"]])
def test_a_summary_that_is_given_twice_counts_once_and_is_named(tmp_path, command):
    first, copied = (written(tmp_path / name, nsys_summary(LAUNCHES)) for name in "ab")
    assert f"{copied}: sums up the same events as {first}" in hindsight(*command, first, copied).stderr
    assert f"{first}: passed over, as the same file" in hindsight(*command, first, first).stderr
    for number in range(70):
        written(tmp_path / f"copy{number}", nsys_summary(LAUNCHES))
    assert sum(row["count"] for row in hindsight_json(*command, tmp_path)["kernels"]) == len(LAUNCHES)


@pytest.mark.parametrize("name", ["pftrace", "json", "csv", "folded"])
def test_formats_of_events_say_that_they_lose_the_totals(tmp_path, name):
    told = hindsight("convert", written(tmp_path / "a", nsys_summary(LAUNCHES)), "-o", tmp_path / f"b.{name}").stderr
    [line] = [it for it in told.splitlines() if "not carried" in it]
    assert "1 summary file" in line and "attached" not in line


def test_every_report_in_one_output(tmp_path):
    upload = [("[CUDA memcpy Host-to-Device]", 500), ("[CUDA memcpy Host-to-Device]", 700), ("[CUDA memset]", 90)]
    reports = [
        f"Time (%),Total Time (ns),Instances,{FIGURES},Style,Range\n100.0,9,1,9.0,9.0,9,9,0.0,PushPop,:step\n",
        nsys_summary([("poll", 5)], "Num Calls"),
        nsys_summary([("cudaMalloc", 50), ("cuLaunchKernel", 7)], "Num Calls"),
        nsys_summary([("k", 3), ("k", 5)]),
        "Range,Style,Total Proj Time (ns),Total Range Time (ns),Range Instances\n:step,PushPop,8,9,1\n",
        f"Time (%),Total Time (ns),Instances,{FIGURES},Category,Operation\n1.0,8,2,4.0,4.0,3,5,1.4,CUDA_KERNEL,k\n",
        nsys_summary(upload, "Count", "Operation"),
        "Total (MB),Count,Avg (MB),Operation\n4.194,2,2.097,[CUDA memcpy Host-to-Device]\n"]
    path = written(tmp_path / "a", "".join(f"Processing [r.sqlite] with [report.py]...\n{it}\n" for it in reports))
    found = stats(path)
    assert {table: figures(rows, "count", "total_ns") for table, rows in found.items()} == {
        "kernels": {"k": (2, 8)}, "api": {"cudaMalloc": (1, 50), "cuLaunchKernel": (1, 7)}, "ranges": {"step": (1, 9)},
        "copies": {"Memcpy HtoD (Unknown -> Unknown)": (2, 1200)}, "memsets": {"Memset (Unknown)": (1, 90)}}
    assert found["copies"][0]["bytes"] == 4_194_000
    assert "not imported: 2" in hindsight("report", path).stdout
    [sizes] = stats(written(path, reports[-1]))["copies"]
    assert (sizes["count"], sizes["bytes"], sizes["total_ns"], sizes["bytes_per_s"]) == (2, 4_194_000, None, None)


def test_nvprof_tells_of_ranges_processes_losses_and_endings(tmp_path):
    header = '"Type","Time(%)","Time","Calls","Avg","Min","Max","Name"\n,%,us,,us,us,us,\n'
    path = written(tmp_path / "a", NVPROF_SUMMARY + (
        f'==100== NVTX result:\n==100==       Range "step"\n{header}"Range:",100.0,9.0,1,9.0,9.0,9.0,"step"\n'
        '"GPU activities",100.0,20.0,1,20.0,20.0,20.0,"scale(float*, int)"\n'))
    assert figures(stats(path)["kernels"] + stats(path)["ranges"], "count", "total_ns") == {
        "scale(float*, int)": (3, 63_001), "step": (1, 9000)}
    two = written(tmp_path / "b", NVPROF_SUMMARY + NVPROF_SUMMARY.replace("100=", "101=") +
                  "======== Error: Application returned non-zero code 3\n")
    assert [it["exit_status"] for it in hindsight_json("report", two)["recordings"]] == [None, 3]
    lossy = written(tmp_path / "c", "==100== Warning: 12 records have invalid timestamps due to insufficient device "
                    "buffer space.\n" + NVPROF_SUMMARY)
    assert checked_diff(path, lossy)["verdict"] == "not-comparable"


def test_summaries_are_compared_by_kernel_time(tmp_path):
    before = written(tmp_path / "a", nsys_summary(LAUNCHES))
    after = written(tmp_path / "b", nsys_summary(scaled("reduce", 1.5)))
    result = checked_diff(before, after)
    assert (result["verdict"], result["measure"]) == ("regressed", "kernel-time")
    assert result["delta_ns"] == sum(it for _, it in scaled("reduce", 1.5)) - sum(it for _, it in LAUNCHES)
    assert {row["before"]: row["verdict"] for row in result["kernels"]}["reduce"] == "regressed"
    assert checked_diff(before, written(tmp_path / "c", nsys_summary(LAUNCHES[:40])))["verdict"] == "not-comparable"
    hindsight("summarize", before, "-o", tmp_path / "a.json")
    assert '"hindsight_summary": 2' in (tmp_path / "a.json").read_text()
    assert checked_diff(tmp_path / "a.json", after)["kernels"] == result["kernels"]


def test_a_trace_is_reduced_to_what_a_summary_knows(tmp_path):
    work = [kernel(name, 10**6 * at, duration, device=at % 2, grid=at) for at, (name, duration) in enumerate(LAUNCHES)]
    trace = write_trace(tmp_path / "a", work + [copy(10**8, 5000, 64), call("cudaFree", 0, 10**6)])
    summary = written(tmp_path / "b", nsys_summary(LAUNCHES) + nsys_summary(
        [("[CUDA memcpy Host-to-Device]", 5000)], "Count", "Operation"))
    result = checked_diff(trace, summary, "--top", "0")
    assert (result["verdict"], result["delta_ns"], result["before_ns"]) == (
        "equivalent", 0, sum(duration for _, duration in LAUNCHES))
    assert [row["ratio"] for row in result["kernels"] + result["copies"]] == [1, 1, 1]
    assert result["api"] == []


def test_the_reports_of_a_run_are_one_run(tmp_path):
    for side, factor in (("before", 1), ("after", 1.5)):
        for run in range(3):
            written(tmp_path / side / f"{run}_kern_sum.csv", nsys_summary(scaled("reduce", factor + run / 500)))
            written(tmp_path / side / f"{run}_api_sum.csv",
                    nsys_summary([("cudaMalloc", round(10**6 * factor) + run)], "Num Calls"))
            written(tmp_path / side / f"{run}_nvtx_sum.csv", "")
    result = checked_diff(tmp_path / "before", tmp_path / "after")
    assert (result["verdict"], result["runs_before"], result["provisional"]) == ("regressed", 3, False)
    assert result["api"][0]["ratio"] == pytest.approx(1.5, abs=0.001)


def test_names_in_totals_are_redacted(tmp_path):
    path = written(tmp_path / "a", nsys_summary([("secret_formula(int)", 5)]))
    key = written(tmp_path / "key", "k" * 32)
    hindsight("convert", "--redact-names", "--key", key, path, "-o", tmp_path / "a.hind")
    assert [row["total_ns"] for row in stats(tmp_path / "a.hind")["kernels"]] == [5]
    assert "secret" not in str(facts(tmp_path / "a.hind"))


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_spreadsheet_changes_nothing(tmp_path, way):
    for text in (nsys_trace(LAUNCHES[:4]), nsys_summary(LAUNCHES), NVPROF_TRACE, NVPROF_SUMMARY):
        clean, saved = written(tmp_path / "clean", text), written(tmp_path / "saved", SAVED_AS[way](text))
        assert (events(saved), facts(saved)) == (events(clean), facts(clean))
        assert "left out" not in hindsight("stats", "kernels", saved).stderr


@pytest.mark.parametrize("text, message", [
    ("Time (%);Total Time (ns);Instances;Name\n100;42.000;2;k\n", 'line 2: cannot tell the decimal mark'),
    (nsys_trace(LAUNCHES[:2]).replace("1000100000", "1.23457E+11"), 'line 3: "1.23457E+11" has lost digits'),
    (NVPROF_SUMMARY.replace(",%,ms,,us,us,ms,\n", ""), "row of units"),
    (NVPROF_SUMMARY.replace("0.", "0,").replace("9.", "9,"), "no row fits its header; the first is line 7"),
    (NVPROF_TRACE.replace("1.000450", "1.000.450"), "other cells have the decimal mark"),
    (NVPROF_TRACE.replace("3907", "3.907"), '"3.907" should be a whole number'),
    (nsys_summary(LAUNCHES, title="Kernel"), 'no column for "Name"'),
    (nsys_trace(LAUNCHES[:2]).replace("Duration (ns)", "Length"), 'no column for "Duration"'),
    (NVPROF_SUMMARY.replace(',"Name"', ""), 'no column for "Name"'),
    ("Name,Count,Total\nk,1,2\n", "not a format")], ids=range(10))
def test_what_cannot_be_told_is_named(tmp_path, text, message):
    assert message in hindsight("stats", "kernels", written(tmp_path / "a", text), status=2).stderr


def test_damage_costs_only_its_row(tmp_path):
    lines = nsys_trace(LAUNCHES[:4]).splitlines(keepends=True)
    path = written(tmp_path / "a", lines[0] + lines[1] + "1,2,3\n" + lines[2] + lines[3][:30])
    assert len(events(path)) == 2
    assert [(gap["cause"][0], "line 3" in gap["text"][0]) for gap in facts(path)["gap"]] == [
        ("CUT_SHORT", False), ("DAMAGED", True)]


@pytest.mark.parametrize("cell, spoilt, column, lost", [
    (",64,", ",6x4,", 4, "grid_x"), (",16,", ",16O,", 10, "registers"), (",0.049,", ",0.04g,", 12, "shared_bytes"),
    (",256,", ",#VALUE!,", 7, "block_x")])
def test_a_spoilt_number_is_missing_and_told(tmp_path, cell, spoilt, column, lost):
    path = written(tmp_path / "a", nsys_trace(LAUNCHES[:2]).replace(cell, spoilt, 1))
    told = hindsight("convert", path, "-o", tmp_path / "a.hind").stderr
    assert [lost in it for it in events(tmp_path / "a.hind")] == [False, True]
    assert f"left out: 1, from line 2, column {column} on" in told


def test_a_spoilt_time_is_one_loss(tmp_path):
    path = written(tmp_path / "a", nsys_trace([("k", 5), ("k", 777)]).replace("777", "77O"))
    result = hindsight_json("stats", "kernels", path)
    assert figures(result["kernels"], "count", "total_ns") == {"k": (1, 5)}
    assert ["skipped: 1, from line 3" in loss for loss in result["losses"]] == [True]


def test_many_rows_span_batches(tmp_path):
    row = nsys_trace([("k", 7)]).removeprefix(TRACE_HEADER + "\n")
    assert figures(stats(written(tmp_path / "a", TRACE_HEADER + "\n" + row * 210_000))["kernels"], "total_ns") == {
        "k": (7 * 210_000,)}
    names = "Time (%),Total Time (ns),Instances,Name\n" + "".join(f"0,{at},1,{at:0500}k\n" for at in range(5000))
    hindsight("convert", written(tmp_path / "b", names), "-o", tmp_path / "b.hind")
    assert str(sum(range(5000))) in hindsight(
        "sql", "SELECT sum(total_ns) FROM stats_kernels", tmp_path / "b.hind", "--format", "csv").stdout
