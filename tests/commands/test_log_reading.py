"""Logs in all the forms and containers in which they arrive. The lines are simulated."""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import zipfile
from datetime import datetime, timezone

import pytest

from log_samples import BANNER, bug_report, ids, in_zone, lines, problems, report, tar_of, write, xid
from machines import Machine
from support import hindsight, hindsight_json
from traces import kernel, write_trace

FAULT = xid(79, rest="GPU has fallen off the bus.")
LOG = f"[    0.000000] {BANNER}\n[   90.000000] {FAULT}\n".encode()
ELEVEN = int(datetime(2024, 3, 5, 11, tzinfo=timezone.utc).timestamp()) * 10**9


@pytest.mark.parametrize("prefix, unix_ns, uptime_ns, host, severity", [
    ("", None, None, None, None),
    ("[  123.456789] ", None, 123_456_789_000, None, None),
    ("<4>[  123.456789] ", None, 123_456_789_000, None, "warning"),
    ("[  123.456789 <    0.000100>] ", None, 123_456_789_000, None, None),
    ("[    4.48] kernel: ", None, 4_480_000_000, None, None),
    ("[  123.456789] node-a kernel: ", None, 123_456_789_000, "node-a", None),
    ("6,3973,227996662,-;", None, 227_996_662_000, None, "info"),
    ("[Tue Mar  5 11:00:00 2024] ", ELEVEN, None, None, None),
    ("[mar. mars  5 11:00:00 2024] ", ELEVEN, None, None, None),
    *[(f"Fri Mar  5 11:00:00 {rest} ", ELEVEN - (3 * 365 + 1) * 86400 * 10**9, None, None, None)
      for rest in ("2021", "UTC 2021", "WET 2021", "AM UTC 2021")],
    ("Mar  5 11:00:00 2048 bytes: ", ELEVEN, None, None, None),
    ("2024-03-05 13:00:00+02 ", ELEVEN, None, None, None),
    ("Tue 2024-03-05 12:00:00 CET node-a kernel: ", ELEVEN, None, "node-a", None),
    ("[2024-03-05 03:00:00 PST] ", ELEVEN, None, None, None),
    ("[Mar 5 11:00] ", ELEVEN, None, None, None),
    ("kern  :warn  : 2024-03-05T11:00:00,250000+00:00 ", ELEVEN + 250_000_000, None, None, "warning"),
    ("2024-03-05T06:00:00.25-05:00 node-a kernel: ", ELEVEN + 250_000_000, None, "node-a", None),
    ("2024-03-05T16:30:00+0530 node-a kernel: [   7.000000] ", ELEVEN, 7 * 10**9, "node-a", None),
    ("Tue 2024-03-05 11:00:00 UTC node-a kernel: ", ELEVEN, None, "node-a", None),
    ("1709636400.500000 node-a kernel: ", ELEVEN + 500_000_000, None, "node-a", None),
    *[(f"{month} 05 11:00:00 node-a kernel: ", ELEVEN, None, "node-a", None)
      for month in ("Mar", "MAR", "mars", "Mär", "mrt", "marzo", "мар", "3月", "3월", "maalis")],
    ("[Mar 05 2024 11:00:00] [ERROR] [tid 7] ", ELEVEN, None, None, "error"),
    ("[rank1]:[W305 11:00:00.000000001 file.cpp:6] ", ELEVEN + 1, None, None, "warning"),
    ("2024-03-05 11:00:00.5000|Error|Monitor|", ELEVEN + 500_000_000, None, None, "error"),
    ("3/5/2024 11:00:00 PM ", ELEVEN + 12 * 3600 * 10**9, None, None, None),
    ("05.03.2024 11:00:00 ", ELEVEN, None, None, None),
    ("2024-02-30 11:00:00 ", None, None, None, None),
])
def test_every_form_of_stamp(tmp_path, prefix, unix_ns, uptime_ns, host, severity):
    path = write(tmp_path, prefix + "hello", prefix + FAULT)
    os.utime(path, (1_720_000_000, 1_720_000_000))
    first = lines(path)[0]
    assert [first[key] for key in ("unix_ns", "uptime_ns", "host", "severity")] == [unix_ns, uptime_ns, host, severity]
    assert [(it["id"], it["gpus"], it["citations"]) for it in problems(path)] == [
        ("xid-79", ["0000:3b:00"], [f"{path}:2"])]


@pytest.mark.parametrize("padding", [1, 100, 20_000])
def test_a_logs_span_is_that_of_its_dated_lines(tmp_path, padding):
    dated = [f"2024-03-05 {11 + at // 3600}:{at // 60 % 60:02}:{at % 60:02} epoch {at}" for at in range(20_000)]
    (row,) = report(write(tmp_path, *["starting"] * padding, *dated, *["done"] * padding))["logs"]
    assert (row["from"], row["to"]) == ("2024-03-05 11:00:00 UTC", "2024-03-05 16:33:19 UTC")


@pytest.mark.parametrize("dates, read, assumed", [
    ("03-12-2025 03-13-2025", "03-12 03-13", None), ("03/11/2025 13/11/2025", "11-03 11-13", None),
    ("03/11/2025 03/12/2025", "03-11 03-12", "order of day and month")])
def test_a_log_has_one_order_of_day_and_month(tmp_path, dates, read, assumed):
    path = write(tmp_path, *[f"{it} 10:00:00Z hello" for it in dates.split()])
    assert [it["time"][5:10] for it in lines(path)] == read.split()
    assert report(path)["logs"][0]["assumed"] == assumed


def test_a_converted_log_keeps_the_order_of_its_lines(tmp_path):
    generator = random.Random(4)
    said = [generator.choice([f"2024-03-05 11:00:{at:02} ", f"[  {at}.000000] ", ""]) + f"line {at}"
            for at in range(60)]
    path, copy = write(tmp_path, *said), tmp_path / "copy.hind"
    hindsight("convert", path, "-o", copy)
    assert [(it["text"], it["time_ns"]) for it in hindsight_json("stats", "logs", copy)["logs"]] == [
        (it, None) for it in said]
    shuffled = write(tmp_path, *generator.sample(said, len(said)), name="b.log")
    hindsight("convert", shuffled, "-o", tmp_path / "b.hind")
    assert [it["text"] for it in lines(tmp_path / "b.hind")] == shuffled.read_text().splitlines()
    since = ["--since", "2024-03-05 11:00:30"]
    assert [it["text"] for it in lines(copy, *since)] == [it["text"] for it in lines(path, *since)] != []
    undated = hindsight("sql", "--format", "csv", "SELECT line FROM logs WHERE clock_ns IS NULL", copy).stdout
    assert undated.splitlines()[1:] == [it for it in said if it.startswith("line")]


def test_a_missing_year_or_zone_is_assumed_and_said(tmp_path):
    path = write(tmp_path, "Dec 31 23:00:00 node-a kernel: a", "Jan  1 01:00:00 node-a kernel: b")
    os.utime(path, (1_704_500_000, 1_704_500_000))  # 6 January 2024
    assert [it["time"][:16] for it in lines(path, zone="<+02>-2")] == ["2023-12-31 21:00", "2023-12-31 23:00"]
    assert report(path)["logs"][0]["assumed"] == "year, time zone"


def test_the_journal_as_json(tmp_path):
    entry = {"__CURSOR": "s=1", "__REALTIME_TIMESTAMP": str(ELEVEN // 1000), "_HOSTNAME": "node-a",
             "_TRANSPORT": "kernel", "PRIORITY": "4", "MESSAGE": FAULT}
    path = write(tmp_path, json.dumps(entry, separators=(",", ":")), name="journal.json")
    assert ids(path) == ["xid-79"]
    assert [(it["unix_ns"], it["host"], it["source"]) for it in lines(path)] == [(ELEVEN, "node-a", "kernel")]


def zip_of(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("content, member", [
    (LOG.replace(b"\n", b"\r\n"), ""),
    (LOG.decode().replace("\n", "\r\n").encode("utf-16"), ""),
    (b"\xfe\xff" + LOG.decode().encode("utf-16-be"), ""),
    (b"\xef\xbb\xbf" + LOG, ""),
    (LOG.replace(b"NVRM: X", b"\x1b[33mNVRM: \x1b[0m\x1b[1;31mX").replace(b"[ ", b"\x1b[32m[ "), ""),
    (LOG.replace(b"\n", b"\n" + b"\0" * 5000, 1), ""),
    (LOG.replace(b"SMP", b"\xe9\xff"), ""),
    (LOG.rstrip(), ""),
    (b"\0" * 999 + LOG, ""),
    (gzip.compress(LOG[:70]) + gzip.compress(LOG[70:]), ""),
    (lzma.compress(LOG), ""),
    (bz2.compress(LOG), ""),
    (tar_of({"./logs/dmesg": LOG, "core": b"\x7fELF\0\0\0\0", "empty": b""}, "w:gz"), "/logs/dmesg"),
    (zip_of({"dmesg.txt": LOG.decode().encode("utf-16")}), "/dmesg.txt"),
    (zip_of({"a.tar.xz": tar_of({"kern.log.2.gz": gzip.compress(LOG)}, "w:xz")}), "/a.tar.xz/kern.log.2.gz"),
], ids=range(15))
def test_encodings_and_containers_change_nothing(tmp_path, content, member):
    path = tmp_path / "input"
    path.write_bytes(content)
    (problem,) = problems(path)
    assert (problem["id"], problem["citations"]) == ("xid-79", [f"{path}{member}:2"])
    assert problem["evidence"][-1].endswith(f"[   90.000000] {FAULT}")
    assert report(path)["complete"] and os.listdir(tmp_path) == ["input"]


def filler(count, seed=1):
    generator = random.Random(seed)
    return [f"step {generator.getrandbits(200):x}"[:generator.randrange(6, 60)] for _ in range(count)]


def test_line_numbers_hold_across_blocks(tmp_path):
    text = filler(60_000)
    places = sorted(random.Random(2).sample(range(len(text)), 40))
    for code, place in enumerate(places, 500):
        text[place] = "10%\r20%\r" + xid(code)
    path = write(tmp_path, *text)
    assert {it["id"]: it["citations"] for it in problems(path)} == {
        f"xid-{code}": [f"{path}:{place + 1}"] for code, place in enumerate(places, 500)}
    assert [it["line"] for it in lines(path, "--grep", "Xid")] == [place + 1 for place in places]
    assert report(path)["logs"][0]["lines"] == len(text)


@pytest.mark.parametrize("pack", [tar_of, zip_of, lambda members: tar_of(members, "w:gz")], ids=["tar", "zip", "tgz"])
def test_a_cut_archive_gives_what_it_holds(tmp_path, pack):
    whole = pack({"first": LOG, "second": "\n".join([xid(48, "5e"), *filler(9000), xid(31, "86")]).encode()})
    path = tmp_path / "cut"
    path.write_bytes(whole[:len(whole) // 2])
    assert ids(path) == ["xid-79", "xid-48"]
    assert not report(path)["complete"] and "cut short" in hindsight("report", path).stderr


def test_nesting_and_expansion_are_limited(tmp_path):
    content = LOG
    for depth in range(1, 10):
        (tmp_path / "nested").write_bytes(content := tar_of({"inner": content}))
        assert ids(tmp_path / "nested") == (["xid-79"] if depth <= 8 else [])
    assert "more than 8 deep" in hindsight("report", tmp_path / "nested").stderr
    (tmp_path / "bomb").write_bytes(gzip.compress(gzip.compress(LOG) + gzip.compress((b"." * 999 + b"\n") * 999) * 999))
    assert "expanded 1000-fold" in hindsight("report", tmp_path / "bomb").stderr
    assert ids(tmp_path / "bomb") == ["xid-79"]


def test_a_bug_report_tells_each_event_once_and_by_its_boot(tmp_path):
    old, new = xid(48, pid=7), xid(31, pid=9)
    scan = ("Scanning kernel log files for NVIDIA kernel messages:\n\n  /var/log/kern.log:\n"
            f"2024-03-04T10:00:00.250000-05:00 node-a kernel: {old}\n"
            f"2024-03-05T11:00:00.250000-05:00 node-a kernel: {new}\n\n"
            f"  journalctl -b -0:\nmars 05 11:00:00 node-a kernel: {new}\n\n"
            f"  journalctl -b -1:\nmars 04 10:00:00 node-a kernel: {old}")
    path = tmp_path / "nvidia-bug-report.log.gz"
    parts = bug_report(scan, f"dmesg:\n\n[  500.000000] {new}")
    path.write_bytes(b"".join(gzip.compress(part.encode()) for part in parts))
    assert [(it["id"], it["severity"], it["period"], it["incidents"]) for it in problems(path)] == [
        ("xid-31", "error", "current", 1), ("xid-48", "warning", "history", 1)]
    text = "".join(parts).split("\n")
    assert all(text[it["line"] - 1] == it["text"] for it in lines(path))
    assert [it["time"][:19] for it in lines(path, "--boot", "-1", "--grep", "Xid")] == ["2024-03-04 15:00:00"]
    assert report(path)["complete"]
    path.write_text("".join(bug_report(scan, end=False)))
    assert "the script hung" in hindsight("report", path).stderr


WINDOWS_XML = """<Event xmlns="http://schemas.microsoft.com/win/2004/08/events/event">
  <System>
    <Provider Name="{}" />
    <EventID Qualifiers="0">{}</EventID>
    <TimeCreated SystemTime="2024-03-05T11:00:00.0000000Z" />
    <Computer>PC-A</Computer>
  </System>
  <EventData><Data>{}</Data></EventData>
</Event>
"""


@pytest.mark.parametrize("event, length", [
    (WINDOWS_XML, 9),
    (WINDOWS_XML.replace("\n", "").replace('"', "'") + "\n", 1),
    ("Event[0]:\n  Log Name: System\n  Source: {}\n  Date: 2024-03-05T11:00:00.000\n  Event ID: {}\n"
     "  Computer: PC-A\n  Description: \n{}\n\n", 9),
    ("TimeCreated  : 3/5/2024 11:00:00 AM\nProviderName : {}\nId           : {}\nMessage      : \n    {}\n\n", 6),
], ids=["xml", "xml-line", "wevtutil", "format-list"])
def test_windows_events(tmp_path, event, length):
    path = tmp_path / "events"
    path.write_text(event.format("Disk", 153, "retried") + event.format("Display", 4101, "nvlddmkm"), encoding="utf-16")
    assert [(it["id"], it["citations"]) for it in problems(path)] == [("windows-tdr", [f"{path}:{length + 1}"])]
    assert [it["unix_ns"] for it in lines(path)] == [ELEVEN, ELEVEN]


def test_secrets_and_environments_are_masked(tmp_path):
    key = ["-----BEGIN OPENSSH PRIVATE KEY-----", *["s3cret" * 10] * 40, "-----END OPENSSH PRIVATE KEY-----"]
    path = write(tmp_path, "PROJECT=s3cret one", 'declare -x db_url="s3cret"', "+ export NCCL_DEBUG=INFO",
                 "2024-03-05 11:00:00 + export NVIDIA_API=s3cret", "[rank0]: SLURM_JOB_NAME=s3cret",
                 "environ({'HOME': '/s3cret', 'OMP_NUM_THREADS': '8'})", "CUDA out of memory, --token s3cret",
                 *["x" * 63] * 4080, *key)
    hindsight("convert", path, "-o", tmp_path / "copy.hind")
    for source in (path, tmp_path / "copy.hind"):
        shown = hindsight("logs", source).stdout + hindsight("report", source).stdout
        assert "s3cret" not in shown and "NCCL_DEBUG=INFO" in shown and "'OMP_NUM_THREADS': '8'" in shown
        assert ids(source) == ["cuda-out-of-memory"]


@pytest.mark.parametrize("name, content", [
    ("a", '{"events": [1, 2'), ("a", '[{"name": "k"}]'), ("a", "name,start,end\nk,1,2\n"), ("a", "\x01\x02" * 99),
    ("trace.json", "<html>Not found</html>"), ("run.hind", "version https://git-lfs.github.com/spec/v1"),
])
def test_what_may_be_a_bad_trace_is_no_healthy_log(tmp_path, name, content):
    assert "not a format" in hindsight("report", write(tmp_path, content, name=name), status=2).stderr


def test_text_is_never_a_run(tmp_path):
    for side in ("before", "after"):
        write_trace(tmp_path / side / "trace.json", [kernel("k", 0, 1000)])
    plain = hindsight_json("diff", tmp_path / "before", tmp_path / "after")
    notes = write(tmp_path / "after", "about these runs", name="notes.txt")
    assert hindsight_json("diff", tmp_path / "before", tmp_path / "after") == plain
    assert "use `report` or `logs`" in hindsight("stats", "kernels", notes, status=2).stderr
    both = report(tmp_path / "after")
    assert (len(both["recordings"]), [it["file"] for it in both["logs"]]) == (1, [str(notes)])
    assert [it["id"] for it in report(notes)["findings"]] == ["no-problem-found"]
    assert not any(word in hindsight("report", notes).stdout for word in ("GPUs", "kernels", "Run\n"))


def test_a_bundle_is_read_anew_and_copied_once(tmp_path):
    machine, bundle = Machine(tmp_path), tmp_path / "box.hind"
    machine.write({"dev/kmsg": f"4,3,9000000,-;{FAULT}\n"})
    hindsight("bundle", "-o", bundle, env={"PATH": str(tmp_path), **machine.env()})
    hindsight("convert", bundle, "-o", tmp_path / "copy.hind")
    (tmp_path / "boxes.zip").write_bytes(zip_of({"box.hind": bundle.read_bytes()}))
    for name, inside in (("box.hind", ""), ("copy.hind", ""), ("boxes.zip", "/box.hind")):
        (found,) = [it for it in problems(tmp_path / name) if it["id"] == "xid-79"]
        assert (found["citations"], found["period"]) == ([f"{tmp_path / name}{inside}/dev/kmsg:1"], "current")
        assert [it["unix_ns"] is not None for it in lines(tmp_path / name, "--grep", "Xid")] == [True]


def test_logs_merges_by_time_and_filters(tmp_path):
    write(tmp_path, f"2024-03-05T11:00:01Z node-a kernel: {xid(31)}", "2024-03-05T11:00:04Z node-a cron[1]: tick",
          f"2024-03-05T11:00:05Z node-a kernel: {xid(13, '5e')}", name="syslog")
    write(tmp_path, "2024-03-05 12:00:00+01:00 INFO start on cuda:1", "2024-03-05 12:00:03+01:00 WARNING slow \x07",
          "Traceback", name="job.log")

    def shown(*options):
        return [f"{os.path.basename(it['file'])[0]}{it['line']}" for it in lines(tmp_path, *options)]

    assert shown() == ["j1", "s1", "j2", "j3", "s2", "s3"]
    assert shown("--severity", "warning") == ["s1", "j2", "s3"]
    assert shown("--grep", "ti.k|Trace") == ["j3", "s2"]
    assert shown("--source", "kernel") == ["s1", "s3"]
    assert shown("--file", "job", "--top", "2") == ["j1", "j2"]
    assert [shown("--gpu", gpu) for gpu in ("00000000:5E:00.0", "3b:00", "1")] == [["s3"], ["s1"], ["j1"]]
    assert shown("--since", "2024-03-05 11:00:03", "--until", "2024-03-05T11:00:05") == ["j2", "j3", "s2"]
    text = hindsight("logs", tmp_path, env=in_zone()).stdout
    assert text.startswith(f"2024-03-05 11:00:00.000000 UTC  {tmp_path}/job.log:1: ") and "\x07" not in text
    assert hindsight("logs", "-", "--grep", "b", input="a\nb\n").stdout == "/dev/stdin:2: b\n"
    for option in ("--gpu", "--since", "--time-range"):
        assert option in hindsight("logs", tmp_path, option, "nonsense", status=2).stderr
