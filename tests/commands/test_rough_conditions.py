"""Every command that reads, under conditions that users meet and that small tests leave out."""

import os
import random
import re
import resource
import shutil
import signal
import subprocess

import pytest

from live import Live
from programs import MS, Program
from support import BUILD, HINDSIGHT, SANITIZED, hindsight, hindsight_json, run

# The default suite takes a tenth. HINDSIGHT_FULL_SIZE=1 gives 10,000 files and a million names.
SCALE = 10 if os.environ.get("HINDSIGHT_FULL_SIZE") else 1
FORMATS = re.findall(r"^  \.(\w+)", hindsight("convert", "--help").stdout, re.M)
PRINTING = [["report"], ["stats", "kernels,api,ranges,steps,tree"], ["kernel"], ["info"],
            ["sql", "SELECT name, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5"]]


def capped():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))


def through_every_command(source, out, **options):
    """Gives what they print, and writes each format into the new folder `out`."""
    out.mkdir()
    printed = [hindsight(*command, source, preexec_fn=capped, **options).stdout
               for command in [*PRINTING, ["diff", source]]]
    hindsight("summarize", source, "-o", out / "summary", preexec_fn=capped, **options)
    for name in FORMATS:
        hindsight("convert", source, "-o", out / f"all.{name}", preexec_fn=capped, **options)
    return printed


def training(name="gemm", steps=20):
    program = Program()
    for _ in range(steps):
        with program.range("step"):
            program.launch(name, 1_234_567)
            program.wait()
    return program


def total(source):
    rows = hindsight_json("stats", "kernels", source, preexec_fn=capped)["kernels"]
    return len(rows), sum(row["count"] for row in rows), sum(row["total_ns"] for row in rows)


def test_thousands_of_files(tmp_path):
    first, count = training(steps=3).write(tmp_path / "runs/0.hind"), 1000 * SCALE
    for number in range(1, count):
        os.link(first, first.with_stem(str(number)))
    printed = through_every_command(first.parent, tmp_path / "out")
    assert total(first.parent) == total(tmp_path / "out/all.hind") == (1, 3 * count, 3 * count * 1_234_567)
    assert max(text.count("\n") for text in printed[:3] + printed[4:]) < 200


def test_very_many_distinct_names(tmp_path):
    program, count = Program(), 100_000 * SCALE
    program.events = [{"kind": "KERNEL", "name": f"triton_fused_{number:x}_kernel", "start": 2000 * number,
                       "duration": 1000, "pid": 1, "device": 0, "stream": 7} for number in range(count)]
    printed = through_every_command(program.write(tmp_path / "run.hind"), tmp_path / "out")
    assert total(tmp_path / "out/all.hind") == (count, count, 1000 * count)
    assert max(map(len, printed)) < 20_000 and (tmp_path / "out/all.html").stat().st_size < 5e6


@pytest.mark.parametrize("name", ["k" * 2**20, "_Z" + "1a" * 2**19, "void f<" + "a<" * 2**19, "é " * 350_000],
                         ids=["plain", "mangled", "nested", "words"])
def test_a_name_of_a_megabyte(tmp_path, name):
    program = training(name, steps=3)
    program.add("RANGE", name, 0, program.now, tid=program.pid)
    printed = through_every_command(program.write(tmp_path / "run.hind"), tmp_path / "out")
    for converted in ("all.hind", "all.json"):
        (row,) = hindsight_json("stats", "kernels", tmp_path / "out" / converted)["kernels"]
        assert row["name"] == name
    assert max(map(len, printed)) < 20_000


@pytest.mark.parametrize("step_back", [3 * MS, 3600_000 * MS, 2**62])
def test_a_clock_that_steps_backwards(tmp_path, step_back):
    program = training()
    for event in program.events[len(program.events) // 2:]:
        event["start"] -= step_back
    random.Random(1).shuffle(program.events)
    through_every_command(program.write(tmp_path / "run.hind"), tmp_path / "out")
    assert total(tmp_path / "run.hind") == total(tmp_path / "out/all.json") == (1, 20, 20 * 1_234_567)
    kernels = sorted(event["start"] for event in program.events if event["kind"] == "KERNEL")
    busy = 1_234_567 + sum(min(later - start, 1_234_567) for start, later in zip(kernels, kernels[1:]))
    (gpu,) = hindsight_json("report", tmp_path / "run.hind")["gpus"]
    assert (gpu["busy_ns"], gpu["span_ns"]) == (busy, kernels[-1] + 1_234_567 - kernels[0])


def test_odd_paths_in_a_folder_that_cannot_be_written(tmp_path):
    source = training().write(tmp_path / "résultats d'été #1 100%?/mon run \udcff.hind")
    source.parent.chmod(0o555)
    before = source.parent.stat().st_mtime_ns
    printed = through_every_command(source.parent, tmp_path / "sortie été ?#%")
    assert "\\xff.hind" in printed[0] and source.parent.stat().st_mtime_ns == before
    assert sorted(path.suffix[1:] for path in (tmp_path / "sortie été ?#%").glob("all.*")) == sorted(FORMATS)


@pytest.mark.parametrize("command", [*PRINTING, ["convert", "--to", "csv", "-o", "-"]], ids=lambda it: it[0])
@pytest.mark.parametrize("disposition", [signal.SIG_DFL, signal.SIG_IGN], ids=["default", "ignored"])
def test_a_closed_pipe_is_never_success(tmp_path, command, disposition):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([HINDSIGHT, *command, training().write(tmp_path / "run.hind")], stdout=writer, text=True,
                            stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGPIPE, disposition))
    os.close(writer)
    if disposition == signal.SIG_DFL:
        assert (result.returncode, result.stderr) == (-signal.SIGPIPE, "")
    else:
        assert result.returncode == 2 and "Broken pipe" in result.stderr


def test_a_file_that_is_still_being_recorded(tmp_path):
    with Live(tmp_path / "run.hind") as live:
        live.play("push:open", "push:closed", "pop")
        live.written("now")
        printed = through_every_command(live.path, tmp_path / "out")
        ranges = hindsight_json("stats", "ranges", tmp_path / "out/all.hind")["ranges"]
        assert {row["name"]: row["unfinished"] for row in ranges} == {"open": 1, "closed": 0}
        assert "missing" in printed[0] and not hindsight_json("report", live.path)["complete"]
        live.play("pop")
        live.end_program()
    assert hindsight_json("report", live.path)["complete"]


@pytest.mark.skipif(not os.path.exists("/usr/share/i18n/locales/tr_TR") or not shutil.which("localedef"),
                    reason="needs the package locales")
def test_a_locale_with_decimal_commas_and_a_dotless_i(tmp_path):
    run("localedef", "-i", "tr_TR", "-f", "ISO-8859-9", tmp_path / "tr_TR")
    turkish = {"LOCPATH": str(tmp_path), "LC_ALL": "tr_TR", "LANGUAGE": "tr", "PATH": os.environ["PATH"]}
    assert run("env", "printf", "%.1f", "1", env=turkish).stdout == "1,0"
    source = training("LIMIT").write(tmp_path / "run.hind")
    assert (through_every_command(source, tmp_path / "tr", env=turkish)
            == through_every_command(source, tmp_path / "c", env={"LC_ALL": "C"}))
    for name in set(FORMATS) - {"hind", "sqlite"}:
        assert (tmp_path / f"tr/all.{name}").read_bytes() == (tmp_path / f"c/all.{name}").read_bytes()
    hindsight("record", "-o", tmp_path / "real.hind", "--telemetry", "0.5s", "--", BUILD / "samples/nvtx-pipeline",
              env=turkish)
    assert hindsight_json("report", tmp_path / "real.hind", env=turkish)["complete"]
