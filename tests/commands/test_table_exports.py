"""SQLite, CSV and JSON Lines exports, against `hindsight sql`, the corpus's totals and simulated traces."""

import csv
import gzip
import io
import json
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

import pytest
from support import ROOT, corpus_file, hindsight, hindsight_json
from traces import annotation, call, copy, global_id, kernel, write_capture, write_export, write_trace

STEP = ROOT / "tests/fixtures/kineto/simulated-step.json"
SCHEMA = hindsight_json("sql", "--schema")
SUMMARIES = list(SCHEMA.pop("stats"))
AWKWARD = ["=1+1", 'say "a,b"; c', "two\nlines", b"bad\xff", "_Z5scalePf", "naïve"]


def convert(*arguments, **options):
    return hindsight("convert", *arguments, **options).stderr


def answer(query, *inputs):
    return hindsight_json("sql", query, *inputs)["rows"]


def ask(path, query):
    with closing(sqlite3.connect(path)) as database:
        cursor = database.execute(query)
        return [dict(zip([column[0] for column in cursor.description], row)) for row in cursor]


def unordered(rows):
    return Counter(tuple(row.items()) for row in rows)


def read_rows(path):
    """The rows of a file in either syntax, read by Python's own parsers."""
    data = path.read_bytes()
    if path.suffix == ".zst":
        data = subprocess.check_output(["zstd", "-dc", path])
    text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
    if ".jsonl" in path.suffixes:
        return [json.loads(line) for line in text.split("\n")[:-1]]
    return list(csv.DictReader(io.StringIO(text), strict=True))


def read_parts(folder, table):
    return [row | dict(name.split("=") for name in part.parts[-3:-1])
            for part in sorted(folder.glob(f"{table}/run=*/rank=*/part-*")) for row in read_rows(part)]


@pytest.fixture(name="mixed", scope="module")
def mixed_inputs(tmp_path_factory):
    """Between them: every kind, a gap, an event that never ended, and log lines on a clock of their own."""
    folder = tmp_path_factory.mktemp("mixed")
    (folder / "dmesg.log").write_text("[   12.500000] NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off\n")
    return [STEP, write_capture(folder / "kinds.hind", 'gap {cause: DROPPED text: "Lost." events: 3}'),
            write_export(folder / "open.sqlite", ["_Z5scalePf"],
                         CUPTI_ACTIVITY_KIND_KERNEL=[{"start": 2**60 + 51, "end": 2**60 + 60, "demangledName": 0}],
                         NVTX_EVENTS=[{"start": 2**60, "end": None, "eventType": 59, "text": "open",
                                       "globalTid": global_id(1)}]),
            folder / "dmesg.log"]


@pytest.fixture(name="awkward")
def awkward_names(tmp_path):
    return write_export(tmp_path / "names.sqlite", AWKWARD, CUPTI_ACTIVITY_KIND_KERNEL=[
        {"start": number, "end": 10, "demangledName": number} for number in range(len(AWKWARD))])


def test_every_table_of_the_database_answers_as_sql_does(mixed, tmp_path):
    convert(*mixed, "-o", tmp_path / "all.sqlite")
    for table in [*SCHEMA, *SUMMARIES]:
        query = f"SELECT * FROM {table}"
        assert unordered(ask(tmp_path / "all.sqlite", query)) == unordered(answer(query, *mixed)), table
    assert ask(tmp_path / "all.sqlite", "PRAGMA integrity_check") == [{"integrity_check": "ok"}]


def test_a_real_trace_has_the_same_rows_in_the_database(tmp_path):
    trace = corpus_file("kineto/hta-nccl-args.json.gz")
    convert(trace, "-o", tmp_path / "t.sqlite", "--table", "events")
    for query in ("SELECT * FROM kernels", "SELECT * FROM events"):
        assert unordered(ask(tmp_path / "t.sqlite", query)) == unordered(answer(query, trace))


def test_queries_of_the_manual_and_mixed_types_answer_alike(tmp_path):
    convert(STEP, "-o", tmp_path / "step.sqlite")
    examples = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/sql.md").read_text(), re.S)
    portable = [query for query in examples if not re.search(r"median\(|stem\(", query)]
    assert len(portable) >= 6
    for query in [*portable, "SELECT name FROM kernels WHERE end_ns = '151048' AND clock_ns > '5' AND device = '1'"]:
        assert unordered(ask(tmp_path / "step.sqlite", query)) == unordered(answer(query, STEP)) != Counter()


def test_ids_and_names_hold_across_batches_and_the_stats_tables_are_bounded(tmp_path):
    count = 520_000
    export = write_export(tmp_path / "long.sqlite", ["unused"], NVTX_EVENTS=[
        {"start": 0, "end": 1, "eventType": 59, "text": "op 0", "globalTid": global_id(1)}])
    with closing(sqlite3.connect(export)) as database, database:
        database.execute(f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {count}) "
                         f"INSERT INTO NVTX_EVENTS SELECT 2 * i, 2 * i + 1, 59, 'op ' || (i % 300000), {global_id(1)} "
                         "FROM n")
    assert "the stats_ tables" in convert(export, "-o", tmp_path / "out.sqlite")
    assert ask(tmp_path / "out.sqlite", "SELECT count(*) AS n FROM ranges "
               "WHERE start_ns = 2 * id AND name = 'op ' || (id % 300000)") == [{"n": count}]
    convert(export, "-o", tmp_path / "out.csv.gz", "--table", "ranges")
    lines = gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode().splitlines()
    assert len(lines) == count + 1
    for at in [0, count - 1, *random.Random(1).sample(range(count), 1000)]:
        assert lines[at + 1].startswith(f"0,{at},op {at % 300000},{2 * at},{2 * at + 1},1,")


def test_a_database_of_some_tables_has_those_and_the_facts(tmp_path):
    told = convert(STEP, "-o", tmp_path / "few.sqlite", "--table", "calls,Stats_Kernels")
    names = {row["name"] for row in ask(tmp_path / "few.sqlite", "SELECT name FROM sqlite_master")}
    assert {"calls", "runtime_calls", "driver_calls", "stats_kernels", "origins", "gaps"} <= names
    assert not {"kernels", "events", "stats_api"} & names
    [others] = answer("SELECT count(*) AS n FROM events WHERE kind NOT IN ('runtime call', 'driver call')", STEP)
    assert f"{others['n']} events of other tables" in told


@pytest.mark.parametrize("name, called, options", [
    ("a.sqlite", "SQLite", []), ("a.pftrace", "Perfetto", []), ("a.folded", "folded stacks", []),
    ("a.html", "HTML", []), ("a.csv.gz", "CSV", []), ("a.jsonl", "JSON Lines", []),
    *((name, called, ["--table", tables]) for name, called in (("a.csv", "CSV"), ("a.jsonl", "JSON Lines"))
      for tables in ("kernels", "origins", "stats_kernels", "kernels,devices"))])
def test_an_export_is_not_taken_for_an_input(tmp_path, name, called, options):
    convert(STEP, "-o", tmp_path / name, *options)
    said = hindsight("report", tmp_path / name, status=2).stderr
    assert f"Hindsight's own {called} export" in said and ".hind" in said
    shutil.copy(STEP, tmp_path)
    assert answer("SELECT count(*) AS n FROM origins", tmp_path) == [{"n": 1}]


@pytest.mark.parametrize("table", ["kernels", "events", "logs", "kernel_counters", "gaps", "stats_api"])
def test_one_table_is_what_sql_prints(mixed, table, tmp_path):
    convert(*mixed, "-o", tmp_path / "t.jsonl", "--table", table)
    assert unordered(read_rows(tmp_path / "t.jsonl")) == unordered(answer(f"SELECT * FROM {table}", *mixed))
    written = hindsight("convert", *mixed, "-o", "-", "--to", "csv", "--table", table).stdout
    assert written == hindsight("sql", f"SELECT * FROM {table}", *mixed, "--format", "csv").stdout


def test_the_default_file_has_every_event_with_the_columns_of_its_kind(mixed, tmp_path):
    told = convert(*mixed, "-o", tmp_path / "all.jsonl.zst")
    assert "gaps (1)" in told and "Lost." in told
    rows = read_rows(tmp_path / "all.jsonl.zst")
    assert unordered({key: row[key] for key in SCHEMA["events"]} for row in rows) == unordered(
        answer("SELECT * FROM events", *mixed))
    first = {row["kind"]: row for row in rows if row["origin"] == 0}
    assert (first["kernel"]["grid_x"], first["kernel"]["cluster_x"], first["copy"]["bytes"]) == (64, None, 4096)
    assert 2**60 + 51 in [row["clock_ns"] for row in rows]
    convert(*mixed, "-o", tmp_path / "all.csv")
    assert [{key: cell for key, cell in row.items() if cell != ""} for row in read_rows(tmp_path / "all.csv")] == [
        {key: str(cell) for key, cell in row.items() if cell is not None} for row in rows]


def test_several_tables_in_one_file_say_which_is_which(tmp_path):
    told = convert(STEP, "-o", tmp_path / "t.csv", "--table", "copies,origins,copies")
    assert [(row["table"], row["bytes"], row["host"]) for row in read_rows(tmp_path / "t.csv")] == [
        ("copies", "4096", ""), ("origins", "", "node7")]
    assert "wrote" in told and ": 1 event," in told
    assert "bytes" in convert(STEP, "-o", tmp_path / "e.csv", "--table", "events")
    assert "no table 'kernel'" in convert(STEP, "-o", tmp_path / "x.csv", "--table", "kernel", status=2)
    assert not (tmp_path / "x.csv").exists()


def test_any_name_stays_one_valid_cell(awkward, tmp_path):
    exact = ["=1+1", 'say "a,b"; c', "two\nlines", "bad\\xff", "scale(float*)", "naïve"]
    on_one_line = [name.replace("\n", "\\x0a") for name in exact]
    told = convert(awkward, "-o", tmp_path / "n.csv")
    assert [row["name"] for row in read_rows(tmp_path / "n.csv")] == ["'=1+1", *on_one_line[1:]]
    assert "the text of 2 events" in told and "the exact name of 1 event" in told
    convert(awkward, "-o", tmp_path / "parts", "--to", "csv", "--partition")
    assert [row["name"] for row in read_parts(tmp_path / "parts", "kernels")] == on_one_line
    assert "the text of 1 event" in convert(awkward, "-o", tmp_path / "n.jsonl")
    assert [row["name"] for row in read_rows(tmp_path / "n.jsonl")] == exact
    convert(awkward, "-o", tmp_path / "n.sqlite")
    for table in ("kernels", "stats_kernels"):
        assert {row["name"] for row in ask(tmp_path / "n.sqlite", f"SELECT name FROM {table}")} == set(exact)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_attributes_are_valid_json_whatever_their_bytes(name, tmp_path):
    convert(write_capture(tmp_path / "a.hind", "", b'"\xff\x7f'), "-o", tmp_path / name)
    assert {json.loads(row["attributes"])["file"][:5] for row in read_rows(tmp_path / name)} == {'"\\xff'}


def test_a_fleet_is_copied_together_without_clashes_or_doubles(tmp_path):
    def job(name, duration):
        return [write_trace(tmp_path / name / f"{rank}.json", [kernel("k", 0, duration + rank), call("c", 0, 1)],
                            rank=rank) for rank in range(2)]

    lone = write_trace(tmp_path / "lone.json", [kernel("k", 0, 7), copy(0, 1, None), annotation("a", 0, 9)])
    first = job("a", 1000)
    for number, inputs in enumerate([first, job("b", 2000), [lone], first[::-1]]):
        convert(*inputs, "-o", tmp_path / str(number), "--to", "jsonl", "--compress", "gzip", "--partition")
        shutil.copytree(tmp_path / str(number), tmp_path / "fleet", dirs_exist_ok=True)
    kernels = {row["duration_ns"]: row for row in read_parts(tmp_path / "fleet", "kernels")}
    assert len(read_parts(tmp_path / "fleet", "kernels")) == 5
    assert {time: row["rank"] for time, row in kernels.items()} == {
        1000: "0", 1001: "1", 2000: "0", 2001: "1", 7: "__HIVE_DEFAULT_PARTITION__"}
    assert kernels[1000]["run"] == kernels[1001]["run"] and len({row["run"] for row in kernels.values()}) == 3
    files = {row["origin"]: row["file"] for row in read_parts(tmp_path / "fleet", "origins")}
    assert len(files) == 5 and max(files) < 2**53
    assert files[kernels[2001]["origin"]] == str(tmp_path / "b/1.json")
    assert [row["bytes"] for row in read_parts(tmp_path / "fleet", "copies")] == [None]
    assert not (tmp_path / "fleet/events").exists()


def test_a_process_goes_to_its_own_rank(tmp_path):
    convert(write_capture(tmp_path / "r.hind", 'run {id: "job-1" rank: 4} process {pid: 5 rank: 0} process {pid: 6} '
                          'thread {pid: 5 tid: 1 name: "t"}'), "-o", tmp_path / "parts", "--to", "csv", "--partition")
    assert [(row["pid"], row["run"], row["rank"]) for row in read_parts(tmp_path / "parts", "processes")] == [
        ("5", "job-1", "0"), ("6", "job-1", "4")]
    assert [row["rank"] for row in read_parts(tmp_path / "parts", "threads")] == ["0"]
    [part] = (tmp_path / "parts").glob("origins/*/*/*")
    assert not {"run", "rank"} & set(read_rows(part)[0])
    assert "cannot divide" in convert(STEP, "-o", tmp_path / "s", "--to", "csv", "--partition", "--table",
                                      "stats_api", status=2)


@pytest.mark.parametrize("name", ["kineto/hta-ns-resolution.pt.trace.json.gz", "nsys/nsysai-mfu-after.sqlite"])
def test_real_traces_keep_their_kernel_totals(name, tmp_path):
    trace = corpus_file(name)
    with open(f"{trace}.expected/kernels.csv", newline="") as file:
        expected = {row["name"]: int(row["total_ns"]) for row in csv.DictReader(file)}
    convert(trace, "-o", tmp_path / "parts", "--to", "csv", "--compress", "zstd", "--partition")
    convert(trace, "-o", tmp_path / "t.sqlite")
    for rows in (read_parts(tmp_path / "parts", "kernels"), ask(tmp_path / "t.sqlite", "SELECT * FROM kernels")):
        totals = Counter()
        for row in rows:
            totals[row["name"]] += int(row["duration_ns"])
        assert totals == expected


@pytest.mark.parametrize("options", [["t.sqlite"], ["t.csv"], ["t", "--to", "jsonl", "--partition"]])
def test_a_full_disk_leaves_nothing(options, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    assert "cannot be written" in convert(STEP, "-o", *options, cwd=tmp_path, preexec_fn=limit_files, status=2)
    assert not list(tmp_path.iterdir())


def test_a_summary_has_no_events_but_keeps_its_totals(tmp_path):
    summary = tmp_path / "simulated.csv"
    summary.write_text("Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name\n"
                       "100.0,90,3,30.0,30.0,30,30,0.0,fill\n")
    assert "only the stats_ tables hold" in convert(summary, "-o", tmp_path / "s.jsonl")
    assert "no stacks" in convert(summary, "-o", tmp_path / "s.folded")
    assert "not carried" not in convert(summary, "-o", tmp_path / "s.sqlite")
    assert ask(tmp_path / "s.sqlite", "SELECT name, total_ns FROM stats_kernels") == [{"name": "fill", "total_ns": 90}]


def test_the_schema_says_what_each_summary_is():
    meanings = hindsight_json("sql", "--schema")["stats"]
    assert len(set(meanings.values())) == len(meanings) and all(meanings.values())


@pytest.mark.parametrize("seconds, other, runs", [
    (0, {}, 1), (600, {}, 1), (7200, {}, 2), (30, {"host_name": "a"}, 1), (600, {"host_name": "a"}, 2),
    (0, {"torch_version": "2.9.0"}, 2)])
def test_ranks_share_a_run_only_if_they_can_have_run_together(tmp_path, seconds, other, runs):
    write_trace(tmp_path / "in/0.json", [kernel("k", 0, 1000)], rank=0, baseTimeNanoseconds=10**18, host_name="a",
                torch_version="2.8.0")
    write_trace(tmp_path / "in/1.json", [kernel("k", 0, 1000)], rank=1, baseTimeNanoseconds=10**18 + seconds * 10**9,
                **other)
    convert(tmp_path / "in", "--partition", "--to", "csv", "-o", tmp_path / "out")
    assert len(list((tmp_path / "out/kernels").iterdir())) == runs
    assert answer("SELECT count(DISTINCT run) AS n FROM origins", tmp_path / "in") == [{"n": runs}]


def test_a_run_that_lacks_a_rank_does_not_take_a_later_runs(tmp_path):
    for day, rank in ((0, 0), (1, 0), (1, 1)):
        write_trace(tmp_path / f"{day}-{rank}.json", [kernel("k", 0, 1000)], rank=rank,
                    baseTimeNanoseconds=10**18 + day * 86_400 * 10**9)
    first, second, third = (row["run"] for row in answer("SELECT run FROM origins ORDER BY origin", tmp_path))
    assert first != second == third
