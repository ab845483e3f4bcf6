"""Samples and faults, from a fake NVML and simulated system files."""

import os
import subprocess

import pytest

from machines import Machine, bus, uuid
from recording import COLLECT, FAKE, SCENARIOS, SCRIPTED, fake_gpu, gaps, line, needs_toolkit, record
from support import CORPUS, events, facts, run, settings

CUDA_UUID = "00112233-4455-6677-8899-aabbccddeeff"  # That of every scripted CUDA device.


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def series(path, device):
    found = {}
    for event in sorted(events(path, "SAMPLE"), key=lambda event: event["start"]):
        if event.get("device") == device:
            found.setdefault(event["name"], []).append(event["reading"])
    return found


def machine_notes(path):
    return [(note["id"][0], note["severity"][0], note["text"][0]) for note in facts(path).get("note", [])
            if note["id"][0] != "no-gpu-data"]


def logs(path, source):
    return [event for event in events(path, "LOG") if event["attributes"]["source"] == source]


def kernel_says(machine, text, priority=4, microseconds=1):
    """A shell command that adds a record to the simulated kernel log. $$ in the text is the shell's pid."""
    return f'printf "%s\\n" "{priority},7,{microseconds},-;{text}" >> {machine.kmsg}; '


def xid_line(gpu, code, rest):
    return f"NVRM: Xid (PCI:{bus(gpu)[:-2]}): {code}, {rest}"


def test_every_metric_arrives_in_its_unit(machine):
    machine.nvml |= {
        "ClockInfo/1/1": 1980, "ClockInfo/*/2": 2619, "CurrentClocksThrottleReasons": 0x44, "PerformanceState": 2,
        "FieldValues/*/186": 312_500, "PowerUsage": 1, "EnforcedPowerLimit": 700_000, "TotalEnergyConsumption": 5000,
        "TemperatureV/*/0": 71, "Temperature": 1, "FieldValues/*/82": 64, "UtilizationRates": "97 41",
        "MemoryInfo_v2": f"{80 << 30} {7 << 30}", "MemoryInfo": f"{80 << 30} 1", "CurrPcieLinkGeneration": 5,
        "CurrPcieLinkWidth": 16, "PcieReplayCounter": 3, "TotalEccErrors/*/0": 9, "TotalEccErrors/*/1": 0,
        "PcieThroughput/*/0": 2, "PcieThroughput/*/1": 3}
    result = machine.record(machine.after_rounds(3))
    assert {name: set(values) for name, values in series(machine.out, 0).items()} == {
        "gpu.sm_clock_hz": {1410e6}, "gpu.memory_clock_hz": {2619e6}, "gpu.throttle_reasons_mask": {0x44},
        "gpu.performance_state": {2}, "gpu.power_w": {312.5}, "gpu.power_limit_w": {700}, "gpu.energy_j": {0},
        "gpu.temperature_c": {71}, "gpu.memory_temperature_c": {64}, "gpu.utilisation_percent": {97},
        "gpu.memory_utilisation_percent": {41}, "gpu.memory_used_bytes": {7 << 30}, "gpu.pcie_generation": {5},
        "gpu.pcie_width_lanes": {16}, "gpu.pcie_replay_count": {3}, "gpu.ecc_corrected_count": {9},
        "gpu.ecc_uncorrected_count": {0}, "gpu.pcie_tx_bytes_per_s": {2048}, "gpu.pcie_rx_bytes_per_s": {3072}}
    assert set(series(machine.out, 1)["gpu.sm_clock_hz"]) == {1980e6}
    (pid,) = {event["pid"] for event in events(machine.out, "SAMPLE")}
    assert [(device["pid"], device["ordinal"], device["uuid"], device["pci_bus"])
            for device in facts(machine.out)["device"]] == [([pid], [gpu], [uuid(gpu)], [bus(gpu)]) for gpu in (0, 1)]
    assert machine_notes(machine.out) == [] and result.stdout == ""


def test_an_older_driver_is_asked_in_older_ways(machine):
    machine.nvml |= {"PowerUsage": 250_000, "Temperature/*/0": 60, "MemoryInfo": "100 40", "MemoryInfo_v2": "!25",
                     "FieldValues/*/82": 0, "PerformanceState": 32}
    machine.record(machine.after_rounds(3))
    assert {name: set(values) for name, values in series(machine.out, 0).items()} == {
        "gpu.sm_clock_hz": {1410e6}, "gpu.power_w": {250}, "gpu.temperature_c": {60}, "gpu.memory_used_bytes": {40}}
    assert [machine.calls(key) for key in ("FieldValues/0/186", "MemoryInfo_v2/0", "PcieReplayCounter/0")] == [1, 1, 1]


def test_a_failed_read_is_no_sample_and_a_steady_value_is_written_on_change(machine):
    machine.nvml |= {"ClockInfo/0/1": [1000, "!999", "!10", 1200, 1300, "!999"],
                     "TotalEccErrors/0/0": [4, 4, "!999", 4, 4, 5], "TotalEnergyConsumption/0": [7000, 9500, "!999"]}
    machine.record(machine.after_rounds(8))
    found = series(machine.out, 0)
    assert found["gpu.sm_clock_hz"] == [1000e6, 1200e6, 1300e6] and found["gpu.energy_j"] == [0, 2.5]
    assert found["gpu.ecc_corrected_count"][:3] == [4, 4, 5] and gaps(machine.out) == []


def test_mig_instances_are_devices_with_their_own_memory(machine):
    machine.split_gpu_0()
    machine.nvml |= {"MemoryInfo_v2/100": "40 11", "MemoryInfo_v2/102": "10 2"}
    machine.record()
    assert [(device["ordinal"], device["uuid"], device.get("mig_uuid")) for device in facts(machine.out)["device"]] == [
        ([0], [uuid(0)], None), ([1], [uuid(1)], None), ([2], [uuid(0)], [uuid(100)]), ([3], [uuid(0)], [uuid(102)])]
    assert {name: set(values) for name, values in series(machine.out, 3).items()} == {"gpu.memory_used_bytes": {2}}
    assert {"gpu.count": "2", "gpu.mig": "0: on; 1: off",
            "gpu.mig_instances": "0: 3g.40gb 1g.10gb"}.items() <= settings(machine.out).items()


def test_host_samples_follow_the_counters(machine):
    machine.write({"proc/stat": "cpu  100 0 100 700 50 0 0 50 80 0\n",
                   "later": "cpu  400 50 200 1100 140 5 5 100 999 0\n",
                   "proc/meminfo": "MemTotal:  1000 kB\nMemFree:  1 kB\nMemAvailable:  400 kB\nSwapTotal:  0 kB\n"})
    recorded = f"until {FAKE}/../dump-events {machine.out} | grep -q host.memory; do sleep 0.05; done 2>/dev/null"
    machine.record(f"{recorded}; mv {machine.root}/later {machine.root}/proc/stat")
    assert {name: set(values) for name, values in series(machine.out, None).items()} == {
        "host.cpu_percent": {46}, "host.io_wait_percent": {9}, "host.cpu_stolen_percent": {5},
        "host.memory_used_bytes": {600 * 1024}}


def test_this_machines_own_memory_is_sampled(tmp_path):
    record(tmp_path / "run.hind", "true")
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert 0 < series(tmp_path / "run.hind", None)["host.memory_used_bytes"][0] < total


def test_off_never_loads_nvml(machine):
    machine.record(period="off")
    assert machine.call_log.read_text() == "" and events(machine.out, "SAMPLE") == []
    assert [note[:2] for note in machine_notes(machine.out)] == [("telemetry-off", "INFO")]


@pytest.mark.parametrize("period", ["soon", "-1s", "1ms", "0"])
def test_a_bad_period_is_refused(machine, period):
    assert "--telemetry" in machine.record(period=period, status=2).stderr


@pytest.mark.parametrize("script, words", [
    ({"Init_v2": "hang"}, "had not answered"), ({"Init_v2": "!18"}, "version mismatch"),
    ({"VbiosVersion": "crash"}, "crashed (Killed)")])
def test_a_broken_nvml_harms_neither_the_program_nor_the_capture(machine, script, words):
    machine.nvml |= script
    machine.record(f"{SCENARIOS} wait 0 < /dev/null; exit 7", status=7)
    ((name, severity, text),) = machine_notes(machine.out)
    assert (name, severity) == ("no-gpu-telemetry", "WARNING") and words in text
    assert len(events(machine.out, "RANGE")) > 0 and gaps(machine.out) == []


def test_a_short_run_waits_for_a_slow_nvml_so_that_its_settings_are_whole(machine):
    machine.nvml |= {"Init_v2": "slow 0"}
    machine.record()
    assert settings(machine.out)["gpu.name"] == "Simulated GPU"


def test_xids_still_arrive_while_a_reading_hangs(machine):
    machine.nvml |= {"ClockInfo/0/1": [1000, "hang"]}
    seen = f"until {FAKE}/../dump-events {machine.out} | grep -q Xid; do sleep 0.05; done 2>/dev/null"
    machine.record(f"{machine.after_rounds(1)}; echo 1 119 -1 >> {machine.xids}; {seen}")
    assert series(machine.out, 0)["gpu.sm_clock_hz"] == [1000e6]
    assert [(log["name"], log["device"]) for log in logs(machine.out, "nvml")] == [("Xid 119 on GPU 1", 1)]


def test_readings_that_stop_are_reported(machine):
    machine.nvml |= {"ClockInfo/0/1": [1000, "hang"]}
    machine.record(f"{machine.after_rounds(1)}; sleep 3")
    ((name, _, text),) = machine_notes(machine.out)
    assert name == "no-gpu-telemetry" and "stopped answering" in text and gaps(machine.out) == []


def test_a_hung_probe_goes_with_a_killed_launcher(machine):
    machine.nvml |= {"ClockInfo/0/1": "hang"}
    script = f'{machine.after_rounds(0)}; grep -l "^[0-9]* (hindsight-probe) . $PPID " /proc/*/stat; kill -9 $PPID'
    result = subprocess.run([COLLECT, "record", "-o", machine.out, "--", "sh", "-c", script], capture_output=True,
                            env={**os.environ, **machine.env(), "TMPDIR": str(machine.root)}, text=True, timeout=60)
    (stat,) = result.stdout.split()
    subprocess.run(f"while grep -q ') [^Z]' {stat}; do sleep 0.01; done", shell=True, timeout=60, check=True)


def test_only_relevant_kernel_messages_from_during_the_run_are_kept(machine):
    machine.kmsg.write_text(f"4,1,1,-;{xid_line(0, 79, 'before the run')}\n")
    kept = ["Out of memory: Killed process 4321 (python) total-vm:1kB", "pcieport 0000:00:01.0: AER: Corrected error"]
    machine.record(kernel_says(machine, kept[0], priority=3) + kernel_says(machine, kept[1], microseconds=10**15)
                   + kernel_says(machine, "r8169 0000:02:00.0 eth0: RTL8168h, XID 541, IRQ 130")
                   + kernel_says(machine, xid_line(0, 13, "written by a program"), priority=12)
                   + f'printf " SUBSYSTEM=pci;nvidia\\nnonsense;NVRM\\n" >> {machine.kmsg}')
    found = logs(machine.out, "kernel")
    assert [(log["name"], log["status"]) for log in found] == [(kept[0], 3), (kept[1], 4)]
    assert all(0 <= log["start"] < 60e9 for log in found) and machine_notes(machine.out) == []


def test_an_unreadable_kernel_log_is_no_loss(machine):
    machine.kmsg.unlink()
    machine.record()
    assert gaps(machine.out) == [] and machine_notes(machine.out) == []


def test_a_real_kernel_log_is_read_whole(machine):
    path = CORPUS.parent / "logs/kernel/gpud-kmsg-raw.log"
    if not path.exists():
        pytest.skip("the log corpus is absent")
    machine.record(f"cat {path} >> {machine.kmsg}; echo >> {machine.kmsg}")
    assert [log["name"] for log in logs(machine.out, "kernel")] == [
        record.split(";", 1)[1].strip() for record in path.read_text().splitlines() if "nvidia" in record]


def test_an_xid_that_both_sources_repeat_is_one_error(machine):
    fault = xid_line(1, 31, "pid=$$, name=sh, Ch 00000008, MMU Fault")
    machine.record(f"{machine.after_rounds(1)}; printf '1 31 -1\\n1 31 -1\\n' >> {machine.xids}; "
                   + 2 * kernel_says(machine, fault))
    ((name, severity, text),) = machine_notes(machine.out)
    assert (name, severity) == ("xid", "ERROR") and f"Xid 31 on GPU 1 ({bus(1)})" in text and "MMU Fault" in text
    assert "not known" not in text and len(logs(machine.out, "kernel")) == 2


def test_with_no_program_any_xid_is_an_error(machine):
    machine.xids.write_text("1 48 -1\n")
    run(COLLECT, "record", "-o", machine.out, "--duration", "1s", env=machine.env())
    ((name, severity, text),) = machine_notes(machine.out)
    assert (name, severity) == ("xid", "ERROR") and "Xid 48 on GPU 1" in text and "not known" not in text


def test_another_process_s_xid_is_not_this_run_s_error(machine):
    machine.record(f"{machine.after_rounds(1)}; echo 0 43 -1 >> {machine.xids}; "
                   + kernel_says(machine, xid_line(0, 43, "pid=1, name=other, Ch 00000008")))
    assert [note[:2] for note in machine_notes(machine.out)] == [("xid-elsewhere", "WARNING")]


@pytest.mark.parametrize("rest", ["pid=1, name=nvidia-cuda-mps, Ch 00000008", "pid=1, Ch 00000008"])
def test_a_pid_that_may_not_be_the_culprit_s_does_not_clear_the_run(machine, rest):
    machine.record(kernel_says(machine, xid_line(0, 43, rest)))
    ((name, severity, text),) = machine_notes(machine.out)
    assert (name, severity) == ("xid", "ERROR") and "not known" in text


def test_a_lost_gpu_is_one_error_and_the_others_are_still_sampled(machine):
    machine.nvml |= {"ClockInfo/1/1": [900, "!15"]}
    machine.record(f"{machine.after_rounds(4)}; " + kernel_says(machine, xid_line(1, 79, "GPU has fallen off the bus."))
                   + kernel_says(machine, f"NVRM: GPU {bus(1)}: GPU has fallen off the bus."))
    ((name, severity, text),) = machine_notes(machine.out)
    assert (name, severity) == ("gpu-lost", "ERROR") and "GPU 1" in text
    assert series(machine.out, 1)["gpu.sm_clock_hz"] == [900e6] and machine.calls("ClockInfo/1/1") == 2
    assert len(series(machine.out, 0)["gpu.sm_clock_hz"]) > 3


@needs_toolkit
def test_an_xid_is_joined_to_the_run_by_uuid(machine):
    machine.nvml["UUID/1"] = "GPU-" + CUDA_UUID
    machine.libraries.append(FAKE)
    script = line("device", device=0, name="GPU") + line("kernel", device=0, name="k", start=10, end=20)
    machine.record(f"{SCRIPTED}; {machine.after_rounds(1)}; "
                   + "".join(kernel_says(machine, xid_line(gpu, 48, "DBE")) for gpu in (0, 1)),
                   input=script, env={"HINDSIGHT_CUPTI": fake_gpu()["HINDSIGHT_CUPTI"]})
    assert [(name, severity, text.split(" (")[0]) for name, severity, text in machine_notes(machine.out)
            if name.startswith("xid")] == [
        ("xid-elsewhere", "WARNING", "Xid 48 on GPU 0"), ("xid", "ERROR", "Xid 48 on GPU 1")]
