"""`hindsight sql`, against plain SQLite on the same events and against values worked out by hand."""

import csv
import io
import random
import re
import sqlite3
import statistics
from collections import Counter

import pytest
from support import ROOT, corpus_files, events, hindsight, hindsight_json
from traces import annotation, call, global_id, kernel, write_export, write_trace

STEP = ROOT / "tests/fixtures/kineto/simulated-step.json"
MANUAL = (ROOT / "docs/sql.md").read_text()


def rows(query, *inputs):
    return [tuple(row.values()) for row in hindsight_json("sql", query, *inputs)["rows"]]


def failure(query, **options):
    return hindsight("sql", query, STEP, status=2, **options).stderr


def test_the_examples_give_the_answers_for_the_simulated_step():
    # The recording starts 10,000 ns before the step.
    scale = "void scale<float>(float*, {lambda(int)#1})"
    assert [rows(query, STEP) for query in re.findall(r"```sql\n(.*?)```", MANUAL, re.S)] == [
        [(scale, 1, 21_001, 21_001)],
        [(scale, 120_047 - 111_250)],
        [("ProfilerStep", 21_001)],
        [(9, "Memset (Device)", 220_000, 7000), (7, scale, 130_047, None),
         (9, "Memcpy HtoD (Pinned -> Device)", 210_000, None)],
        [("pinned", "device", 4096 / 3000)],
        [("gpu range", 0, "forward"), ("kernel", 0, scale)],
        [(3, "node7", 21_001)],
        [("scale", 2048.5)]]


def test_the_manual_lists_the_schema_and_every_table_can_be_read():
    schema = hindsight_json("sql", "--schema")
    summaries = schema.pop("stats")
    groups = {"timed": "name end_ns duration_ns", "stream": "pid device context stream", "thread": "pid tid"}
    listed = {}
    for tables, columns in re.findall(r"^\| (`[a-z_]+`[^|]*)\|(.*)\|$", MANUAL, re.M):
        names = {*re.findall(r"`(\w+)`", columns),
                 *" ".join(map(groups.get, re.findall(r"\*(\w+)\*", columns))).split()}
        shared = set() if "origin" in names else {"origin", "id", "start_ns", "clock_ns", "attributes"}
        listed |= dict.fromkeys(re.findall(r"`(\w+)`", tables), names | shared)
    assert listed == {table: set(columns) for table, columns in schema.items()}
    for table, columns in schema.items():
        everything = hindsight("sql", f"SELECT * FROM {table}", STEP, "--format", "csv")
        assert everything.stdout.split("\n")[0] == ",".join(columns)
    for table in summaries:
        key = table.removeprefix("stats_")
        [expected] = hindsight_json("stats", key, STEP).values()
        assert rows(f"SELECT count(*) FROM {table}", STEP) == [(len(expected),)]


def test_columns_hold_the_details_and_null_for_what_is_missing(tmp_path):
    assert rows("SELECT device, stream, grid_x, registers, shared_bytes, cluster_x, attributes ->> 'Group size', "
                "clock_ns - zero_ns - start_ns FROM kernels JOIN origins USING (origin)", STEP) == [
        (1, 7, 64, 24, 0, None, "8", 0)]
    assert rows("SELECT direction, bytes, asynchronous, attributes FROM copies", STEP) == [
        ("host_to_device", 4096, None, None)]
    assert rows("SELECT name, value FROM devices JOIN settings USING (origin) "
                "WHERE key = 'driver_version' AND device = 1", STEP) == [("Simulated GPU", "550.54.15")]
    export = write_export(tmp_path / "a.sqlite", ["_Z5scalePf"],
                          CUPTI_ACTIVITY_KIND_KERNEL=[{"start": 50, "end": 60, "demangledName": 0}],
                          NVTX_EVENTS=[{"start": 20, "end": None, "eventType": 59, "text": "open",
                                        "globalTid": global_id(1)}])
    assert rows("SELECT name, start_ns, end_ns, duration_ns FROM events ORDER BY start_ns", export) == [
        ("open", 0, None, None), ("scale(float*)", 30, 40, 10)]
    assert rows("SELECT s.count, k.id FROM stats_kernels s JOIN kernels k USING (name)", export) == [(1, 0)]


def plain_database(paths):
    """The same events in ordinary tables. Each input's first event must be where its recording starts."""
    database = sqlite3.connect(":memory:")
    database.create_function("regexp", 2,
                             lambda pattern, text: None if text is None else bool(re.search(pattern, text)))
    for table in ("kernels", "calls", "ranges"):
        database.execute(f"CREATE TABLE {table} (origin INTEGER, id INTEGER, name TEXT, start_ns INTEGER, "
                         "end_ns INTEGER, duration_ns INTEGER, correlation INTEGER, pid INTEGER)")
    for origin, path in enumerate(paths):
        found, ids = events(path), Counter()
        zero = min(event["start"] for event in found)
        for event in found:
            table = {"KERNEL": "kernels", "RUNTIME_CALL": "calls", "RANGE": "ranges"}[event["kind"]]
            start, duration = event["start"] - zero, event["duration"] if event["duration"] >= 0 else None
            database.execute(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                             (origin, ids[table], event["name"] or None, start,
                              None if duration is None else start + duration,
                              duration, event.get("correlation"), event["pid"]))
            ids[table] += 1
    return database


def random_trace(path, chance):
    listed = []
    for _ in range(60):
        for make in (kernel, call, annotation):
            event = make(chance.choice(["zeta", "Alpha", "alpha", "beta_1", "5", ""]), chance.randrange(40) + 7000,
                         chance.randrange(8))
            if make is not annotation and chance.random() < 0.8:
                event["args"]["correlation"] = chance.randrange(30)
            if chance.random() < 0.1:
                del event["dur"]
            listed.append(event)
    return write_trace(path, listed)


def random_condition(chance, table):
    number = chance.choice(["3", "12", "25", "12.5", "-0.5", "'12'", "NULL", "1e30", "-9223372036854775808", "1"])
    column = chance.choice(["start_ns", "end_ns", "duration_ns", "correlation", "id", "origin"])
    return f"{table}." + chance.choice([
        f"{column} {chance.choice(['=', '<', '<=', '>', '>=', '!=', 'IS'])} {number}",
        f"{column} BETWEEN 1 AND {number}", f"{column} IN (0, 9, {number})",
        "name " + chance.choice([
            "= 'alpha'", "= 'none'", "= 5", "= 'ALPHA' COLLATE NOCASE", "LIKE 'AL%'", "LIKE '%a_1'",
            "GLOB '[Az]*'", "REGEXP 'a$'", "IN ('zeta', '5')", "IS NULL", "> 'b'", "LIKE NULL",
            "LIKE '%'", "NOT LIKE 'a%'"])])


def test_pushed_down_conditions_joins_and_orders_agree_with_plain_sqlite(tmp_path):
    chance = random.Random(5)
    paths = [random_trace(tmp_path / f"{name}.json", chance) for name in "ab"]
    database = plain_database(paths)
    shapes = [
        "SELECT k.origin, k.id FROM kernels k WHERE {} ORDER BY 1, 2",
        "SELECT k.name, count(*), sum(duration_ns) FROM kernels k WHERE {} GROUP BY name ORDER BY name",
        "SELECT DISTINCT k.name FROM kernels k WHERE {} ORDER BY name DESC",
        "SELECT k.end_ns FROM kernels k WHERE {} ORDER BY end_ns",
        "SELECT k.name FROM kernels k WHERE {} ORDER BY name",
        "SELECT count(*), sum(k.id * c.id) FROM kernels k JOIN calls c USING (origin, pid, correlation) WHERE {}",
        "SELECT count(*), sum(k.id * c.id) FROM calls c LEFT JOIN kernels k ON k.name = c.name AND {}",
        "SELECT count(*), sum(k.id * c.id) FROM calls c JOIN kernels k ON k.name LIKE c.name WHERE {}",
        "SELECT count(*), sum(k.id * r.id) FROM ranges r JOIN kernels k ON k.start_ns BETWEEN r.start_ns AND r.end_ns "
        "WHERE {}",
        "SELECT count(*), sum(k.id * r.id) FROM kernels k, ranges r WHERE k.start_ns >= r.start_ns "
        "AND k.end_ns <= r.end_ns AND {}"]
    assert rows("SELECT count(*) FROM kernels WHERE name = 'ALPHA' COLLATE NOCASE OR name = 'none'", *paths) == (
        database.execute("SELECT count(*) FROM kernels WHERE lower(name) = 'alpha'").fetchall())
    answered = 0
    for attempt in range(360):
        parts = [random_condition(chance, "k") for _ in range(attempt // len(shapes) % 4)]
        condition = chance.choice([" AND ", " OR "]).join(parts) or "1"
        query = shapes[attempt % len(shapes)].format(f"({condition})")
        expected = database.execute(query).fetchall()
        assert rows(query, *paths) == expected, query
        answered += expected not in ([], [(0, None)])
    assert answered > 200


def test_ids_run_on_across_batches_and_a_join_is_not_quadratic(tmp_path):
    count = 210_000
    path = write_export(tmp_path / "a.sqlite", ["k", "cudaLaunchKernel"], **{
        f"CUPTI_ACTIVITY_KIND_{table}": [{"start": at, "end": at + 1, "correlationId": at, name: text}
                                         for at in range(count)]
        for table, name, text in (("KERNEL", "demangledName", 0), ("RUNTIME", "nameId", 1))})
    assert rows("SELECT count(*), sum(k.id = correlation) FROM kernels k JOIN calls USING (correlation)", path) == [
        (count, count)]
    assert rows("SELECT count(*) FROM kernels k, calls c WHERE k.start_ns >= c.start_ns AND k.end_ns <= c.end_ns",
                path) == [(count,)]


@pytest.mark.parametrize("path", corpus_files("nsys/nsysai-mfu-before.sqlite") + corpus_files("ncu/esmm.ncu-rep"))
def test_corpus_kernels_agree_with_stats(path):
    keys = ("name", "count", "total_ns", "median_ns")
    summary = hindsight_json("stats", "kernels", path)["kernels"]
    assert rows("SELECT name, count(*), sum(duration_ns), median(duration_ns) FROM kernels GROUP BY name ORDER BY 1",
                path) == sorted(tuple(map(row.get, keys)) for row in summary)


def test_percentiles_agree_with_the_statistics_module():
    values = random.Random(5).choices(range(-50, 1000), k=40)
    source = f"(VALUES (NULL), {', '.join(f'({value})' for value in values)})"
    [found] = rows(f"SELECT median(column1), percentile(column1, 0), percentile(column1, 95), "
                   f"percentile(column1, 100) FROM {source}", STEP)
    assert found == pytest.approx((statistics.median(values), min(values),
                                   statistics.quantiles(values, n=20, method="inclusive")[-1], max(values)))
    assert rows("SELECT median(id) FROM graphs", STEP) == [(None,)]


@pytest.mark.parametrize("query", [
    "ATTACH 'made' AS other", "VACUUM INTO 'made'", "VACUUM", "PRAGMA writable_schema = 1", "DELETE FROM kernels",
    "DROP TABLE kernels", "INSERT INTO settings VALUES (0, 'a', 'b')", "CREATE TEMP TABLE t (x)", "BEGIN", "REINDEX",
    "WITH t AS (SELECT 1) UPDATE origins SET host = 'x'", "SELECT load_extension('made')",
    "SELECT fts3_tokenizer('simple')", "SELECT * FROM pragma_database_list", "", "-- only a comment"])
def test_only_reading_is_allowed(tmp_path, query):
    assert "only a query that reads" in hindsight("sql", "--", query, STEP, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("query, words", [
    ("SELECT name\nFROM kernels WHERE AND", ["line 2, column 20", "syntax error"]),
    ("SELECT * FROM kernel", ["no such table: kernel", "kernels, copies", "stats_api"]),
    ("SELECT duration FROM copies", ["column 8", "copies has: origin, id, name", "duration_ns"]),
    ('SELECT "nmae" FROM stats_kernels', ["no such column: ", "nmae", "total_ns"]),
    ("SELECT 1; SELECT 2", ["one statement at a time"]),
    ("SELECT * FROM kernels WHERE name = $name", ["parameter"]),
    ("SELECT writefile('made', 'x')", ["no such function"]),
    ("SELECT * FROM kernels WHERE name REGEXP '('", ["regular expression"]),
    ("SELECT percentile(id, 101) FROM kernels", ["from 0 to 100"]),
    ("SELECT median(name) FROM kernels", ["not text"])])
def test_a_mistake_is_explained(query, words):
    assert all(word in failure(query) for word in words), failure(query)


def test_output_keeps_every_column_and_counts_the_rows_not_shown():
    text = hindsight("sql", "SELECT max(1, 2), 3 AS a, 4 AS a, value FROM json_each('[5]'); -- done",
                     STEP, "--format", "csv")
    assert list(csv.reader(io.StringIO(text.stdout))) == [["max(1, 2)", "a", "a_2", "value"], ["2", "3", "4", "5"]]
    many = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 80) SELECT i, char(27) FROM n"
    shown = hindsight("sql", many, STEP).stdout
    assert "and 30 more" in shown and "\x1b" not in shown
    assert (len(rows(many, STEP)), len(rows(many, STEP, "--top", "3"))) == (80, 3)


def test_a_cut_input_warns_once_and_shows_its_gap(tmp_path):
    (tmp_path / "cut.json").write_bytes(STEP.read_bytes()[:-600])
    result = hindsight("sql", "SELECT cause, complete, (SELECT count(*) FROM kernels, stats_api) > 0 AS any "
                              "FROM gaps JOIN origins USING (origin)", tmp_path / "cut.json", "--format", "csv")
    assert result.stdout.split() == ["cause,complete,any", "cut_short,0,1"]
    assert result.stderr.count("ends early") == 1


def test_a_log_line_keeps_its_own_clock(tmp_path):
    (tmp_path / "dmesg").write_text("[   12.500000] NVRM: a simulated line\n")
    assert rows("SELECT line LIKE '%simulated%', clock, clock_ns, start_ns FROM logs", tmp_path / "dmesg") == [
        (1, "kernel_log", 12_500_000_000, None)]
