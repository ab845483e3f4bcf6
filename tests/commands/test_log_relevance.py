"""What simulated logs do and do not say of a run: old trouble, quoted source code, and what was never read."""

import sys

import pytest

from log_samples import ids, lines, report, write, xid
from programs import MS, Program, findings
from support import hindsight
from test_state import query
from traces import write_capture

SECOND = 10**9
KILLED = "ending { signal: 9 }"
OOM = "Out of memory: Killed process 7 ({}) total-vm:1kB"
MISMATCH = "NVRM: API mismatch: the client has the version 550.54, but"


def run_at_5000(folder, ending=KILLED, used_gpu=False, more=""):
    """A minute on node-a from 2023-11-14 22:13:20 UTC, which is 5,000 s after its boot."""
    program = Program()
    program.add("RANGE", "step", 0, MS, tid=100)
    if used_gpu:
        program.launch("k", MS)
    clocks = "".join(f"clock_sample {{ origin_ns: 0 clock: {clock} clock_ns: {5000 * SECOND} }}"
                     for clock in ("MONOTONIC", "BOOT"))
    return program.write(folder / "run.hind", ending + clocks + more,
                         run_facts=f'host: "node-a" start_ns: 0 end_ns: {60 * SECOND}')


def post_mortem(*inputs):
    return hindsight("report", *inputs).stdout.split("\n\n")[0]


@pytest.mark.parametrize("message", [
    OOM.format("other"), "EDAC MC0: 1 UE memory read error on DIMM_A1", "Kernel panic - not syncing: Fatal exception",
    "python3[9]: segfault at 0 ip 1 sp 2 error 4 in libnccl.so.2[7f+1]", MISMATCH, xid(31), xid(79)])
@pytest.mark.parametrize("prefix, where", [
    ("[  620.000000] ", "73.0 min before the recording began"),
    ("[ 5160.000000] ", "100 s after the recording ended"),
    ("2023-11-14T19:13:20Z node-a kernel: ", "3.00 h before the recording began"),
    ("[ 5059.000000] ", None), ("2023-11-14T22:14:00Z node-a kernel: ", None), ("", None)])
def test_trouble_from_another_time_is_no_part_of_the_post_mortem(tmp_path, message, prefix, where):
    inputs = run_at_5000(tmp_path, used_gpu=True), write(tmp_path, prefix + message)
    document = report(*inputs)
    (fault,) = [it for it in document["findings"] if it["id"] == document["problems"][0]["id"]]
    assert fault["severity"] == ("warning" if where else "error")
    assert (fault["evidence"][:2] == ["It is not from the recorded run.", f"It was logged {where}."]) == bool(where)


def test_only_the_runs_own_incident_is_named_and_cited(tmp_path):
    log = write(tmp_path, *[f"[{at:12.6f}] " + OOM.format("other") for at in (100, 1000, 2000)],
                "[ 5059.000000] " + OOM.format("train"))
    text = post_mortem(run_at_5000(tmp_path), log)
    assert "killed a process: train\n" in text and "(other)" not in text
    assert "Outside the recorded run: 3 incidents." in text


def test_old_trouble_does_not_take_in_the_jobs_own(tmp_path):
    kernel_log = write(tmp_path, "[  620.000000] " + OOM.format("other"))
    job_log = write(tmp_path, "RuntimeError: DataLoader worker (pid 9) is killed by signal: Killed.", name="job.log")
    assert ids(kernel_log, job_log) == ["host-out-of-memory"]
    assert ids(run_at_5000(tmp_path), kernel_log, job_log) == ["worker-killed", "host-out-of-memory"]


@pytest.mark.parametrize("prefix, ending, lasted", [
    ("[  620.000000] ", "ending { exit_status: 1 }", True), ("[  620.000000] ", "ending { exit_status: 0 }", False),
    ("2023-11-14T19:13:20Z node-a kernel: ", "ending { exit_status: 1 }", False)])
def test_a_lasting_fault_of_the_same_boot_may_have_kept_the_run_from_the_gpu(tmp_path, prefix, ending, lasted):
    fault = findings(run_at_5000(tmp_path, ending), write(tmp_path, prefix + MISMATCH))["driver-library-mismatch"]
    assert (fault["severity"] == "error", "lasts until it is mended" in fault["evidence"][0]) == (lasted, lasted)


@pytest.mark.parametrize("line, more, severity", [
    ("2023-11-14T22:14:00Z node-b kernel: " + OOM.format("a"), "", "warning"),
    ("2023-11-14T22:14:00Z node-b kernel: " + OOM.format("a"), 'environment { key: "container" value: "x" }', "error"),
    ("2023-11-14T22:40:00Z CUDA out of memory.", "", "error"),
    ("2023-11-14 17:14:00 CUDA out of memory.", "", "error"),
    ("2023-11-12 22:14:00 CUDA out of memory.", "", "warning")])
def test_containers_late_output_and_unknown_zones_are_given_the_benefit_of_the_doubt(tmp_path, line, more, severity):
    document = report(run_at_5000(tmp_path, more=more), write(tmp_path, line))
    assert [it["severity"] for it in document["findings"] if it["id"].endswith("out-of-memory")] == [severity]


def test_a_bundles_uptimes_are_shown_as_dates(tmp_path):
    kmsg = "".join(f"4,{at},{at * 10**6},-;{OOM.format('other')}\\n" for at in (200, 620))
    box = write_capture(tmp_path / "box.hind", f"""run {{ host: "node-a" time_zero_ns: {1_700_001_000 * SECOND} }}
        environment {{ key: "bundle" value: "1" }} attachment {{ name: "/dev/kmsg" data: "{kmsg}" }}
        clock_sample {{ origin_ns: 0 clock: MONOTONIC clock_ns: {6000 * SECOND} }}""")
    evidence = findings(run_at_5000(tmp_path), box)["host-out-of-memory"]["evidence"]
    assert evidence[1] == "The nearest was logged 73.0 min before the recording began."
    assert "2 lines in 2 incidents, from 2023-11-14 20:53:20 UTC to 2023-11-14 21:00:20 UTC." in evidence
    assert "kmsg:2:" in next(it for it in evidence if "kmsg" in it)


def coverage(*inputs):
    last = report(*inputs)["findings"][-1]
    return last["id"], "".join(it for it in last["evidence"] if it.startswith("Checked"))


@pytest.mark.parametrize("text, checked", [
    ("\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tNV4\t0-3\nGPU1\tNV4\t X \t0-3", None),
    ("GPU 0: Simulated (UUID: GPU-1)\n\t Link 0: 25 GB/s", "the number of active NVLinks"),
    (query({"Temperature": {"GPU Current Temp": "40 C"}, "Remapped Rows": {"Pending": "N/A"}}), None),
    (query({"Remapped Rows": {"Pending": "No"}}), "memory repairs"),
    (query({"ECC Errors": {"Volatile": {"DRAM Uncorrectable": 0}},
            "Clocks Event Reasons": {"SW Thermal Slowdown": "Not Active"}}),
     "ECC errors; thermal and power slowdowns")])
def test_only_what_nvidia_smi_printed_counts_as_checked(tmp_path, text, checked):
    assert coverage(write(tmp_path, text)) == (
        ("no-problem-found", f"Checked: {checked}.") if checked else ("log-coverage", ""))


@pytest.mark.parametrize("gpu, memory, brake, title, advice", [
    (39, 46, "Active", "cool, and a power brake", "power brake first"), (39, 46, "Not Active", "is cool (", "sensor"),
    (88, 46, "Active", "too hot", "fans"), (55, 95, "Not Active", "too hot", "fans")])
def test_a_thermal_flag_is_held_against_the_temperatures(tmp_path, gpu, memory, brake, title, advice):
    finding = findings(write(tmp_path, query({
        "Clocks Event Reasons": {"HW Power Brake Slowdown": brake, "SW Thermal Slowdown": "Active"},
        "Temperature": {"GPU Current Temp": f"{gpu} C", "Memory Current Temp": f"{memory} C"}})))["thermal-slowdown"]
    assert title in finding["title"] and advice in finding["advice"]


@pytest.mark.parametrize("degrees, mask, words", [(88, 32, "by heat"), (39, 32, "is cool"), (39, 160, "power brake")])
def test_so_is_one_in_telemetry(tmp_path, degrees, mask, words):
    log = write(tmp_path, "timestamp, index, utilization.gpu [%], clocks.current.sm [MHz], clocks.max.sm [MHz], "
                "clocks_throttle_reasons.active, temperature.gpu",
                *[f"2024/03/05 11:00:0{at}.000, 0, 100 %, 1000 MHz, 2000 MHz, {mask:#018x}, {degrees}"
                  for at in range(5)], name="gpu.csv")
    assert words in findings(log)["throttling"]["title"]


@pytest.mark.parametrize("prefix", ["", "[rank3]: ", "2024-03-05T11:00:00Z "])
@pytest.mark.parametrize("source", ['expect(run(), "CUDA out of memory")', "except cudaErrorMemoryAllocation:"])
def test_a_tracebacks_source_line_is_no_error(tmp_path, prefix, source):
    frame = prefix + '  File "a.py", line 3, in main'
    assert ids(write(tmp_path, frame, f"{prefix}    {source}", prefix + "RuntimeError: no")) == []
    assert ids(write(tmp_path, frame, prefix + "RuntimeError: CUDA out of memory.")) == ["cuda-out-of-memory"]


def test_code_that_raises_an_error_is_not_that_error(tmp_path):
    path = write(tmp_path, '    raise RuntimeError("CUDA out of memory.")', '    if "CUDA out of memory" in str(e):',
                 r"raise RuntimeError(text)\nRuntimeError: CUDA out of memory.", "RuntimeError('CUDA out of memory.')")
    assert [it["line"] for it in lines("--severity", "error", path)] == [3, 4]


def record_python(folder, source, status=1):
    hindsight("record", "-o", folder / "run.hind", "--", sys.executable, write(folder, source, name="a.py"),
              status=status)
    return folder / "run.hind"


def test_a_recordings_output_is_cited_by_its_error_and_counts_as_checked(tmp_path):
    path = record_python(tmp_path, 'if True: raise RuntimeError("CUDA out of memory.")')
    evidence = findings(path)["cuda-out-of-memory"]["evidence"]
    assert evidence[-1].endswith("): RuntimeError: CUDA out of memory.") and "2 lines" not in "".join(evidence)
    assert "what programs" in coverage(path, write(tmp_path, "[ 1.000000] usb 1-1: new device"))[1]


@pytest.mark.parametrize("source, named", [
    ("{}['lr']", ", after KeyError: 'lr'"),
    ("import atexit\natexit.register(print, 'Synced: all\\n' * 30)\ntry: 1 / 0\nexcept Exception: assert False",
     ", after AssertionError"),
    ("class A:\n  def __del__(self): 1 / 0\na = A()\n{}['lr']", ", after KeyError: 'lr'"),
    ("print('Error: none'); exit(1)", "")])
def test_the_exception_that_ended_a_run_is_named(tmp_path, source, named):
    title = findings(record_python(tmp_path, source))["abnormal-ending"]["title"]
    assert title == "The program exited with status 1" + named


@pytest.mark.parametrize("options, told", [
    (["--source", "kernal"], "sources: kernel."), (["--gpu", "9"], "GPUs: 0000:3b:00."), (["--grep", "zebra"], ""),
    (["--file", "zebra"], ""), (["--boot", "-3"], ""), (["--source", "kernal", "--top", "5"], "sources: kernel.")])
def test_filters_that_leave_no_line_say_so(tmp_path, options, told):
    path = write(tmp_path, "[ 1.000000] " + xid(31))
    result = hindsight("logs", *options, path)
    assert result.stdout == "" and "no line matches the filters" in result.stderr and told in result.stderr
    assert hindsight("logs", "--source", "kernel", path).stderr == ""
