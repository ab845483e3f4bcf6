"""The limits of docs/limits.md, each tried under a cap on memory and CPU time. All inputs are simulated."""

import gzip
import json
import os
import pickle
import re
import resource
import sqlite3
import struct
import subprocess
import tarfile

import pytest
from captures import capture, chunk, definitions, kernels, marker, part, zstd
from log_samples import bug_report, tar_of, xid
from ncu_reports import OPENING, block, field, message, record, result, varint
from support import SANITIZED, hindsight
from traces import annotation, kernel, write_export, write_trace

MIB = 1 << 20
XID = (xid(79) + "\n").encode()
EXPANSION = "1000-fold"


def set_caps():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    # A sanitizer reserves terabytes, and is several times slower.
    resource.setrlimit(resource.RLIMIT_CPU, (200 if SANITIZED else 20,) * 2)
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (1280 * MIB,) * 2)


@pytest.fixture
def given(tmp_path):
    """Runs a command on a path or on bytes. Gives its JSON, and everything that it said."""
    def run(content, *command, status=0):
        if isinstance(content, bytes):
            (tmp_path / "input").write_bytes(content)
            content = tmp_path / "input"
        done = hindsight(*command, content, "--format", "json", status=status, preexec_fn=set_caps)
        return json.loads(done.stdout or "null"), done.stdout + done.stderr
    return run


def repeated(text, mebibytes):
    """Zstd frames that give about that much of it."""
    return zstd(text * (MIB // len(text))) * mebibytes


def events_in(given, content):
    """How many events are read, and whether that is all."""
    info, _ = given(content, "info")
    return sum(row["events"] for row in info["contents"]), info["intact"]


CSV_HEADER = b'"ID","Process ID","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value"\n'
CSV_ROW = b'"0","1","scale","Section","gpu__time_duration.sum","ns","5"\n'
EVENT = json.dumps(kernel("scale", 0, 5)).encode()


@pytest.mark.parametrize("start, filler", [
    (b'{"traceEvents": [' + EVENT, b" "),
    (OPENING + record(field(5, 1 << 40)), b"\0"),
    (CSV_HEADER + CSV_ROW, b"=" * 65_535 + b"\n"),
    (b'{"hindsight_summary": 1', b" "),
    (marker(0), b"\0"),
], ids=["json", "report", "csv", "summary", "capture"])
def test_a_compressed_file_stops_expanding(given, start, filler):
    assert EXPANSION in given(zstd(start) + repeated(filler, 258), "info", status=2)[1]


def test_a_zstd_window_may_be_128_mib(given):
    def with_window(bits):
        return subprocess.check_output(["zstd", "-1c", f"--long={bits}"], input=b'{"traceEvents": [%s]}' % EVENT)
    assert events_in(given, with_window(27)) == (1, True)
    assert "compression is damaged" in given(with_window(28), "info", status=2)[1]


def test_rows_in_a_table(given):
    assert events_in(given, capture(definitions(), kernels(1 << 22))) == (1 << 22, True)
    assert events_in(given, capture(definitions(), kernels((1 << 22) + 1))) == (0, False)


def test_a_table_without_starts_has_no_rows(given):
    assert events_in(given, capture(definitions(), kernels(1, column=1))) == (0, False)


def test_the_size_of_a_marker_and_of_a_damaged_start(given):
    parts = definitions(), kernels(1)
    assert events_in(given, capture(*parts, more=field(10, bytes(65_400)))) == (1, True)
    assert events_in(given, capture(*parts, more=field(10, bytes(65_536)))) == (0, False)
    assert events_in(given, bytes(8 * MIB - 1) + capture(*parts)) == (1, False)
    assert "not a format" in given(bytes(8 * MIB) + capture(*parts), "info", status=2)[1]


def padded_column(mebibytes):
    """A column of one start, and zeros after its chunk."""
    start = field(1, field(3, field(5, b"\0")))
    sizes = [len(start) << 3] + [128 << 13 | 2] * (8 * mebibytes - 1) + [(128 << 10) - len(start) << 3 | 3]
    blocks = [size.to_bytes(3, "little") + (b"\0" if size & 2 else start) for size in sizes]
    return b"\x28\xb5\x2f\xfd\xc0\x38" + struct.pack("<Q", mebibytes * MIB) + b"".join(blocks)


def padded_tables(*sizes):
    return [part(2, [padded_column(size)], message((4, kind), (5, b"\0"), (6, 1)))
            for kind, size in enumerate(sizes, 1)]


def attached(content):
    return part(1, [chunk(2, field(10, message((1, "large"), (3, content))))])


def test_the_size_of_a_frame_and_of_a_segment(given):
    assert events_in(given, capture(definitions(), *padded_tables(257, 1))) == (1, False)
    assert events_in(given, capture(definitions(), *padded_tables(256, 256, 256, 256))) == (3, False)


@pytest.mark.parametrize("parts, excess", [
    (lambda: [definitions(), kernels(1 << 22)], "1000 events"),
    (lambda: [definitions(), *padded_tables(64)], EXPANSION),
    (lambda: [definitions(field(1, bytes(16 * MIB))), kernels(1)], EXPANSION),
    (lambda: [definitions(), attached(b"\1" * 16 * MIB)], EXPANSION),
    (lambda: [definitions(), part(1, [chunk(2, field(7, b"") * 100_000)])], EXPANSION),
], ids=["events", "padding", "names", "attachments", "facts"])
def test_many_small_segments_cannot_expand_without_end(given, parts, excess):
    content = capture(*parts(), segments=2000)
    assert excess in given(content, "stats", "kernels", "--time-range", "0s:1s", status=2)[1]


def test_a_long_and_regular_capture_opens_unless_it_is_compressed_again(given):
    # Each segment has 65,536 events in under 200 bytes.
    content = capture(definitions(), kernels(1 << 16), segments=400)
    assert given(content, "stats", "kernels")[0]["kernels"][0]["unfinished"] == 400 << 16
    for packed in (zstd(content), gzip.compress(tar_of({f"{at}.hind": content for at in range(2)}))):
        assert "unpack it first" in given(packed, "logs", status=2)[1]
    assert "unpack it first" in given(zstd(content), "stats", "kernels", status=2)[1]


def test_empty_entries_cannot_fill_memory(given):
    assert events_in(given, capture(definitions(field(3, b"") * 8 * MIB), kernels(1))) == (0, False)
    assert events_in(given, capture(definitions(), part(1, [chunk(2, field(4, b"") * 8 * MIB)]))) == (0, False)
    assert events_in(given, OPENING + block([result("scale", [field(13, b"") * 20 * MIB])], ["name"])) == (0, False)


def test_a_large_message_with_few_entries_is_read(given):
    assert events_in(given, capture(definitions(), attached(bytes(3 * MIB)), kernels(1))) == (1, True)


def test_the_largest_bundle_is_read_however_well_it_compresses(given):
    content = capture(definitions(), attached(bytes(16 * MIB)), kernels(1), segments=64)
    assert given(content, "stats", "kernels")[0]["kernels"][0]["unfinished"] == 64


def test_segments_that_all_claim_the_rest_of_the_file(given):
    entry = field(8, field(1, 1) + field(3, varint(1 << 30)))
    content = marker(0) + b"".join(marker(1, number, entry) for number in range(100)) + bytes(MIB)
    assert "too many segments overlap" in given(content, "info")[1]


def kernel_export(path, rows):
    return write_export(path, ["scale"], CUPTI_ACTIVITY_KIND_KERNEL=[
        {"start": at, "end": at + 1, "deviceId": 0, "streamId": 7, "demangledName": 0} for at in range(rows)])


def test_a_view_that_passes_for_a_table_is_not_run(given, tmp_path):
    database = sqlite3.connect(kernel_export(tmp_path / "a", 1))
    database.executescript("""PRAGMA writable_schema = ON;
        UPDATE sqlite_master SET sql = 'CREATE VIEW StringIds AS WITH RECURSIVE endless(id, value) AS (
            SELECT 0, 0 UNION ALL SELECT * FROM endless) SELECT * FROM endless' WHERE name = 'StringIds'""")
    database.close()
    assert events_in(given, tmp_path / "a") == (1, False)


def test_a_table_whose_pages_are_linked_many_times_over(given, tmp_path):
    database = sqlite3.connect(kernel_export(tmp_path / "a", 1))
    [(root, size)] = database.execute("SELECT rootpage, page_size FROM sqlite_master, pragma_page_size "
                                      "WHERE name = 'StringIds'")
    database.close()
    content = bytearray((tmp_path / "a").read_bytes())
    place = slice((root - 1) * size, root * size)
    # The root moves to the end, and an interior page whose 501 children are all that page takes its place.
    for _ in range(5):
        content += content[place]
        child = struct.pack(">I", len(content) // size)
        header = struct.pack(">BHHHB", 5, 0, 500, size - 8, 0) + child + struct.pack(">H", size - 8) * 500
        content[place] = header.ljust(size - 8, b"\0") + child + bytes(4)
    content[28:32] = child
    assert "more rows than the file can hold" in given(bytes(content), "info")[1]


@pytest.mark.parametrize("depth, read", [(64, 2), (65, 1), (MIB, 1)])
def test_the_nesting_of_json(given, depth, read):
    deep = EVENT[:-1] + b', "deep": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"
    assert events_in(given, b'{"traceEvents": [%s, %s]}' % (deep, EVENT)) == (read, read == 2)


@pytest.mark.parametrize("size, read", [(65_000, 2), (65_536, 1)])
def test_the_size_of_an_event_with_an_unescaped_quote(given, size, read):
    odd = EVENT.replace(b"scale", b'a "b' + b"c" * size)
    assert events_in(given, b'{"traceEvents": [%s, %s, %s]}' % (EVENT, odd, EVENT))[0] == 1 + read


def test_the_events_of_a_trace_must_start_early(given):
    content = zstd(b'{"a": 1,') + repeated(b" ", 65) + zstd(b'"traceEvents": [%s]}' % EVENT)
    assert "not a format" in given(content, "stats", "kernels", status=2)[1]


@pytest.mark.parametrize("size, cause", [(256 * MIB, "is cut short"), (256 * MIB + 1, "is damaged")])
def test_the_size_of_a_reports_record(given, size, cause):
    assert cause in given(OPENING + struct.pack("<I", size), "info")[1]


@pytest.mark.parametrize("names, read", [(MIB, 1), (MIB + 1, 0)])
def test_the_names_of_a_report(given, names, read):
    content = OPENING + record(field(4, field(1, "a") * names)) + block([result("scale", [])])
    assert events_in(given, content) == (read, read == 1)


def test_the_command_of_a_report_is_cut(given):
    said = given(OPENING + block(session=field(11, "a" * (2 * MIB + 1))), "info")[1]
    assert max(map(len, re.findall("a+", said))) == 2 * MIB


def test_the_ranges_around_a_profiled_kernel(given):
    nvtx = field(3, b"".join(field(3, field(2, f"range{number}.")) for number in range(257)))
    said = given(OPENING + block([result("scale", [], nvtx=nvtx)]), "sql", "SELECT * FROM kernels")[1]
    assert "range255." in said and "range256." not in said


def test_the_size_of_a_csv_row_and_the_metrics_of_a_launch(given):
    start = zstd(CSV_HEADER + CSV_ROW)
    assert "more than 16 MiB" in given(start + repeated(b"a", 17), "info", status=2)[1]
    assert "million cells" in given(start + repeated(b",", 2), "info", status=2)[1]
    assert "million metrics" in given(start + zstd(b"0,1,scale,s,m,,5\n" * 1024) * 1024, "info", status=2)[1]


def test_the_header_of_a_csv_must_come_early(given):
    assert events_in(given, b"output\n" * 9300 + CSV_HEADER + CSV_ROW) == (2, True)
    assert "not a format" in given(b"output\n" * 9400 + CSV_HEADER + CSV_ROW, "stats", "kernels", status=2)[1]


def test_the_search_for_a_decimal_mark_holds_few_rows(given):
    start = zstd((CSV_HEADER + CSV_ROW).replace(b",", b";").replace(b'"5"', b'"1.234"'))
    assert "decimal mark" in given(start + repeated(b";" * 65_535 + b"\n", 60), "info", status=2)[1]


def test_the_gpus_of_a_telemetry_log(given):
    log = b"index, power.draw [W]\n" + b"".join(b"%d, 50 W\n" % gpu for gpu in range(4096))
    assert events_in(given, log) == (4096, True)
    assert "4,096 GPUs" in given(log + b"4096, 50 W\n", "info", status=2)[1]


def tar_header(name, size=0, kind=tarfile.REGTYPE):
    entry = tarfile.TarInfo(name)
    entry.size, entry.type = size, kind
    return entry.tobuf()


def in_two_layers(*frames):
    """Compressed twice, so that the outer layer stays within the limit on expansion."""
    return gzip.compress(b"".join(frames))


FIRST_LOG = tar_of({"first": XID})[:1024]


def found_and_said(given, content):
    document, said = given(content, "report")
    return [it["id"] for it in document["problems"]], said


@pytest.mark.parametrize("start, filler", [
    (b"", tar_header("folder", kind=tarfile.DIRTYPE)),
    (tar_header("inner.tar", 1 << 40) + FIRST_LOG, b"\0"),
    (tar_header("binary", 1 << 40), b"\1"),
], ids=["folders", "padding", "no log"])
def test_what_an_archive_passes_over_counts_as_expansion(given, start, filler):
    found, said = found_and_said(given, in_two_layers(zstd(FIRST_LOG + start), repeated(filler, 100_000)))
    assert found == ["xid-79"] and EXPANSION in said


def test_layers_that_expand_to_nothing_are_counted(given):
    # Terabytes of empty frames, behind two more layers.
    layered = zstd(zstd(zstd(XID))) + zstd(repeated(zstd(b""), 1000)) * 10_000
    assert EXPANSION in given(zstd(tar_of({"inner": layered})), "report")[1]


def test_the_files_of_an_archive(given):
    content = zstd(FIRST_LOG) + zstd(tar_header("empty") * 1000) * 100 + zstd(tar_of({"last": xid(48).encode()}))
    found, said = found_and_said(given, content)
    assert found == ["xid-79"] and "after 100,000 files" in said


def test_the_size_of_a_capture_in_an_archive(given):
    # Random bytes make the file large enough to expand that far.
    content = zstd(FIRST_LOG + tar_header("a.hind", 258 * MIB) + marker(0) + os.urandom(MIB)) + repeated(b"\0", 258)
    found, said = found_and_said(given, content)
    assert found == ["xid-79"] and "over 256 MiB" in said


@pytest.mark.parametrize("start, mebibytes", [(b"=NVSMI LOG=\n", 16), (b"<nvidia_smi_log>\n", 64)])
def test_a_large_document_is_only_scanned(given, start, mebibytes):
    found, said = found_and_said(given, zstd(start + XID) + repeated(b" " * 1023 + b"\n", mebibytes))
    assert found == ["xid-79"] and f"is {mebibytes} MiB or more" in said


def test_a_long_line_is_cut_into_several(given):
    lines = given(b"a" * (4 * MIB + 1) + b"\n", "logs")[0]["lines"]
    assert [len(line["text"]) for line in lines] == [4 * MIB, 1]


LONG = "a" * 2 * MIB


@pytest.mark.parametrize("text", [
    lambda: "-u a " * 800_000,
    lambda: "".join(bug_report("line\n" * 400_000)).replace("node-a", LONG),
    lambda: f"| Diagnostic | Result |\n| {LONG} | Pass |\n" + "|  | Pass |\n" * 30_000,
    lambda: "| Diagnostic | Result |\n| test | Pass - GPUs: " + "1," * 4 * MIB + "1 |\n",
    lambda: f"00:00.0 A: B\n\tControl: C\n{LONG}.0 Bridge\n" + "\tBus: secondary=1\n" * 50_000,
], ids=["logins", "host", "DCGM test", "DCGM GPUs", "PCI address"])
def test_text_that_would_be_gone_over_again_for_every_row(given, text):
    assert events_in(given, XID + text().encode())[0] > 1


def test_a_long_path_in_an_archive_is_cut(given):
    [line] = given(tar_of({"a" * 5000: XID}), "logs")[0]["lines"]
    assert "a" * 4096 in json.dumps(line) and "a" * 4097 not in json.dumps(line)


PICKLE = b"\x80\x04\x8c\x11collective_seq_id"


def dump(**fields):
    return pickle.dumps({"version": "2.4", "pg_config": {}, **fields})


@pytest.mark.parametrize("content, cause", [
    (lambda: PICKLE + b"N" * 4_000_000 + b".", "over 4 million values"),
    (lambda: PICKLE + b"q\0" * 16_000_000 + b".", "over 16 million instructions"),
    (lambda: PICKLE + b"\x94" * 4_000_001 + b".", "damaged at byte 4000022"),
    (lambda: b'{"collective_seq_id": ' + b"[" * 4_000_000, "over 4 million values"),
    (lambda: dump(entries=[None] * 200_001), "over 200,000 entries"),
    (lambda: dump(pg_config=dict.fromkeys(range(1025))), "1,024 groups"),
    (lambda: b"<nvidia_smi_log>" + b"<a>" * 4_000_000, "over 4 million tags"),
], ids=["values", "instructions", "memo", "nested JSON", "entries", "groups", "XML"])
def test_the_size_of_data_about_a_machine(given, content, cause):
    assert cause in given(content(), "report")[1]


@pytest.mark.parametrize("content", [
    lambda: PICKLE + b"\x85" * 500_000 + b".",
    lambda: b"<nvidia_smi_log>" + b"<a>" * 500_000 + b"</a>" * 500_000 + b"</nvidia_smi_log>",
], ids=["pickle", "XML"])
def test_deep_data_needs_no_stack(given, content):
    assert events_in(given, content())[1]


@pytest.mark.parametrize("name, mangled", [
    ("_Z8185" + "f" * 8185 + "v", False), ("_Z8186" + "f" * 8186 + "v", True), ("_Z1f" + "P" * 8187 + "i", True),
], ids=["longest", "too long", "too deep"])
def test_the_names_that_are_demangled(given, tmp_path, name, mangled):
    path = write_trace(tmp_path / "a.json", [kernel(name, 0, 5)])
    [row] = given(path, "stats", "kernels")[0]["kernels"]
    assert row["name"].startswith("_Z") == mangled


def test_a_number_that_no_double_holds_is_exported_as_text(tmp_path):
    texts = {"usual": "1.5e-3", "tiny": "1.000000000000001e-2147483639"}
    path = write_trace(tmp_path / "a.json", [annotation("step", 0, 5) | {"args": texts}])
    hindsight("convert", path, "-o", tmp_path / "b.json")
    [event] = [it for it in json.loads((tmp_path / "b.json").read_text())["traceEvents"] if it["name"] == "step"]
    assert event["args"].items() >= (texts | {"usual": 0.0015}).items()
