"""`doctor`, on simulated machines with fake drivers, and on programs made for the purpose."""

import csv
import io
import json
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from machines import DRIVER, Machine
from recording import COLLECT, CUPTIS, FAKE, needs_toolkit, notes, record
from support import BUILD, hindsight, run

NOBODY = 65534
TRUE = Path(shutil.which("true"))
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to change owners and mounts")


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.libraries.append(FAKE)
    return machine


@pytest.fixture
def sick(machine):
    """Its CUDA library is 550.54.15, for CUDA 12.4, and its cuInit does what FAKE_CUINIT says."""
    machine.libraries[-1] = FAKE / "sick"
    return machine


def environment(machine, **more):
    return {"PATH": os.environ["PATH"], "HINDSIGHT_CUPTI": str(CUPTIS[0]), **machine.env(), **more}


def doctor(machine, *arguments, program=(COLLECT,), options=None, **env):
    """The checks by id, and the rest of the answer. The exit status must agree with them."""
    result = subprocess.run([*program, "doctor", "--format", "json", *arguments], capture_output=True, timeout=60,
                            env=environment(machine, **env), **(options or {}))
    answer = json.loads(result.stdout)
    checks = {check["id"]: check for check in answer.pop("checks")}
    failures = [check for check in checks.values() if check["status"] == "failed"]
    assert (result.returncode, answer["can_record_gpu"]) == ((1, False) if failures else (0, True))
    assert all(check["fix"] for check in checks.values() if check["status"] in ("failed", "warning"))
    return {**checks, **answer}


def says(check, status, words):
    assert check["status"] == status and words in f"{check['seen']} {check['fix']}", check
    return True


@needs_toolkit
def test_a_healthy_machine_can_record(machine):
    answer = doctor(machine, "--", "true")
    assert answer["can_record_gpu"] and answer["can_record_nvtx"]
    assert says(answer["kernel-module"], "ok", f"{DRIVER}, open") and says(answer["gpus"], "ok", "2 x Simulated GPU")
    assert says(answer["cupti"], "ok", str(CUPTIS[0])) and says(answer["tracing"], "ok", "agrees to trace")
    assert says(answer["driver-library"], "ok", "CUDA up to 13.0") and says(answer["linking"], "ok", "ld-linux")
    assert says(answer["driver-match"], "unchecked", "does not give its version")


@pytest.mark.parametrize("files, words", [
    ({}, "no NVIDIA GPU"), ({"sys/module/nouveau/refcnt": "1"}, "Blacklist nouveau"),
    ({"sys/bus/pci/devices/0/vendor": "0x10de\n", "sys/bus/pci/devices/0/class": "0x030200\n"}, "modprobe nvidia")])
def test_no_driver(sick, files, words):
    shutil.rmtree(sick.root / "proc/driver")
    sick.write(files)
    answer = doctor(sick, FAKE_CUINIT="100")
    assert says(answer["kernel-module"], "failed", words) and "NVTX annotations still can" in answer["verdict"]
    assert {answer[name]["status"] for name in ("device-files", "driver-match", "tracing", "counters")} == {"unchecked"}


@pytest.mark.parametrize("files, words", [({}, "nvidia-modprobe"), ({".dockerenv": ""}, "--gpus all")])
def test_missing_device_files(sick, files, words):
    (sick.root / "dev/nvidia-uvm").unlink()
    sick.write(files)
    check = doctor(sick, FAKE_CUINIT="999")["device-files"]
    assert says(check, "failed", words) and check["seen"] == "Missing: /dev/nvidia-uvm."


def test_wsl_needs_no_module(sick):
    shutil.rmtree(sick.root / "proc/driver")
    sick.write({"proc/sys/kernel/osrelease": "5.15.1-microsoft-standard-WSL2"})
    answer = doctor(sick, FAKE_CUINIT="100")
    assert says(answer["kernel-module"], "note", "WSL") and says(answer["platform"], "note", "WSL")
    assert says(answer["device-files"], "failed", "/dev/dxg")


def test_a_version_mismatch_fails_unless_cuda_starts(sick):
    assert says(doctor(sick, FAKE_CUINIT="0")["driver-match"], "ok", DRIVER)
    sick.write({"proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.183.01  Sun\n"})
    sick.nvml["Init_v2"] = "!18"
    answer = doctor(sick, FAKE_CUINIT="803")
    assert says(answer["driver-match"], "failed", f"module is 535.183.01, but the library is {DRIVER}")
    assert says(answer["nvml"], "warning", "Reboot") and answer["mig"]["status"] == "unchecked"
    assert says(doctor(sick, FAKE_CUINIT="0")["driver-match"], "note", "forward compatibility")


@pytest.mark.parametrize("env, words", [
    ({"FAKE_CUINIT": "crash"}, "crashed (Aborted)"), ({"FAKE_CUINIT": "802"}, "fabricmanager"),
    ({"FAKE_CUINIT": "100", "CUDA_VISIBLE_DEVICES": ""}, 'CUDA_VISIBLE_DEVICES is ""')])
def test_cuda_that_does_not_start(sick, env, words):
    answer = doctor(sick, **env)
    assert says(answer["cuda"], "failed", words) and answer["tracing"]["status"] == "unchecked"


def test_a_hung_driver_is_given_up_on(sick):
    sick.nvml["Init_v2"] = "hang"
    answer = doctor(sick, "--timeout", "2", FAKE_CUINIT="hang")
    assert says(answer["cuda"], "failed", "did not answer within 2 s") and says(answer["nvml"], "warning", "not answer")


@needs_toolkit
def test_cupti_that_cannot_work(machine, tmp_path):
    assert says(doctor(machine, HINDSIGHT_CUPTI="/no/libcupti.so")["cupti"], "failed", "/no/libcupti.so")
    assert says(doctor(machine, FAKE_CUPTI_RIVAL="1")["tracing"], "failed", "MULTIPLE_SUBSCRIBERS")
    too_new = tmp_path / "libcupti.so.13"
    run("cc", "-shared", "-xc", "-", "-Wl,-soname,libcupti.so.13", "-o", too_new, input="int nothing;")
    answer = doctor(machine, HINDSIGHT_CUPTI=str(too_new), FAKE_DRIVER_VERSION="12040")
    assert says(answer["cupti"], "failed", "for CUDA 13.0, and this one is for 12.4")
    machine.nvml["CudaComputeCapability"] = "7 0"
    answer = doctor(machine, HINDSIGHT_CUPTI=str(too_new))
    assert says(answer["cupti"], "warning", "before Turing") and says(answer["tracing"], "failed", "cuptiSubscribe")


@pytest.mark.parametrize("files, env, status, words", [
    ({"proc/7/comm": "ncurses\n"}, {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"},
     "ok", "None"),
    ({}, {"CUDA_INJECTION64_PATH": "/opt/tool.so"}, "warning", "CUDA_INJECTION64_PATH=/opt/tool.so"),
    ({"proc/7/comm": "cuda-gdb\n"}, {}, "warning", "Running now: cuda-gdb"),
    ({"proc/7/comm": "nv-hostengine\n"}, {}, "note", "tracing does not need")])
def test_other_tools(machine, files, env, status, words):
    machine.write(files)
    assert says(doctor(machine, **env)["rivals"], status, words)


@pytest.mark.parametrize("capabilities, status, words", [
    ("00000000a80425fb", "note", "NVreg_RestrictProfilingToAdminUsers=0"), ("000001ffffffffff", "ok", "is one")])
def test_counters_for_administrators_only(machine, capabilities, status, words):
    machine.write({"proc/driver/nvidia/params": "RmProfilingAdminOnly: 1\n",
                   "proc/self/status": f"CapEff:\t{capabilities}\n"})
    assert says(doctor(machine)["counters"], status, words)


def test_the_state_of_the_gpus(machine):
    machine.nvml |= {"MigMode": "1 1", "ComputeMode": 2}
    answer = doctor(machine)
    assert says(answer["mig"], "warning", "no instance") and says(answer["gpus"], "failed", "prohibited")
    machine.split_gpu_0()
    machine.nvml["HandleByIndex_v2/1"] = "!15"
    answer = doctor(machine)
    assert says(answer["mig"], "note", "3g.40gb 1g.10gb") and says(answer["gpus"], "warning", "lost GPU 1")


def test_missing_library_and_folders(machine, tmp_path):
    alone = shutil.copy(COLLECT, machine.root)
    answer = doctor(machine, "-o", tmp_path / "no/run.hind", "--spool", tmp_path / "no", program=[alone])
    assert says(answer["injected-library"], "failed", "is missing") and not answer["can_record_nvtx"]
    assert says(answer["output"], "failed", "not a folder") and says(answer["spool"], "failed", "not a folder")


def test_a_small_noexec_mount(machine, tmp_path):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("mount namespaces are not allowed")
    (tmp_path / "lib").mkdir()
    mount = (f"mount -t tmpfs -o noexec,size=30m none {tmp_path}/lib && "
             f'cp {BUILD}/lib/libhindsight-inject.so {TRUE} {tmp_path}/lib && exec "$@"')
    answer = doctor(machine, "--spool", tmp_path / "lib", "-o", tmp_path / "lib/run.hind", "--", tmp_path / "lib/true",
                    program=["unshare", "-rm", "sh", "-c", mount, "sh", shutil.copy(COLLECT, machine.root)])
    assert says(answer["injected-library"], "failed", "noexec") and says(answer["program"], "failed", "noexec")
    assert says(answer["spool"], "failed", "Each recorded process needs") and says(answer["output"], "warning", "fill")


def elf(loader=b"", bits=64, machine=None):
    """The headers of a program, for this machine unless another is named."""
    (native,) = struct.unpack_from("<H", TRUE.read_bytes(), 18)
    header = struct.pack("<4s3B9xHHIQQQIHHHHHH", b"\x7fELF", bits // 32, 1, 1, 2, machine or native, 1, 0, 64, 0, 0,
                         64, 56, 1, 0, 0, 0)
    return header + struct.pack("<IIQQQQQQ", 3 if loader else 1, 4, 120, 0, 0, len(loader), 0, 1) + loader


def executable(path, content):
    path.write_bytes(content)
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("content, check, status, words", [
    (elf(bits=32, machine=3), "architecture", "failed", "32-bit x86"),
    (elf(machine=21), "architecture", "failed", "built for POWER"),
    (elf(), "linking", "failed", "statically linked"),
    (elf(b"/lib/ld-musl-x86_64.so.1\0"), "linking", "failed", "musl"),
    (elf(b"/no/ld.so\0"), "linking", "failed", "/no/ld.so, is missing"),
    (elf()[:80], "program", "failed", "neither"),
    (b"", "program", "failed", "neither"),
    (b"#!\n", "program", "failed", "neither"),
    (b"#!/usr/bin/env -S -u X A=1 true -u\n", "program", "ok", f"script for {TRUE}"),
    (b"#!/usr/bin/env no-such-python\n", "program", "failed", "no-such-python, which was not found"),
    (b"#!/bin/sh\r\n", "program", "failed", "line ends"),
    (b"#!./program\n", "program", "failed", "too many scripts"),
    (b"#!./static\n", "linking", "warning", "Programs that the script starts")], ids=lambda value: str(value)[:20])
def test_programs(machine, tmp_path, content, check, status, words):
    executable(tmp_path / "static", elf())
    answer = doctor(machine, "--", executable(tmp_path / "program", content), options={"cwd": tmp_path})
    assert says(answer[check], status, words)


def test_commands_that_cannot_be_run(machine, tmp_path):
    answer = doctor(machine, "--", "no-such-program")
    assert says(answer["program"], "failed", "not found") and answer["architecture"]["status"] == "unchecked"
    assert says(doctor(machine, "--", tmp_path)["program"], "failed", "not a file")
    assert says(doctor(machine, "--", machine.kmsg)["program"], "failed", "chmod +x")


@needs_root
@pytest.mark.parametrize("mode, owner, status, words", [
    (0o4755, NOBODY, "failed", "setuid"), (0o2755, NOBODY, "warning", "setgid"), (0o6755, 0, "ok", "this user")])
def test_privileged_programs(machine, tmp_path, mode, owner, status, words):
    if os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder ignores setuid")
    program = shutil.copy(TRUE, tmp_path)
    os.chown(program, owner, owner)
    os.chmod(program, mode)
    assert says(doctor(machine, "--", program)["privileges"], status, words)


@needs_root
def test_file_capabilities_matter_to_other_users(machine, tmp_path):
    shutil.copy(COLLECT, machine.root)
    try:
        os.setxattr(shutil.copy(TRUE, machine.root), "security.capability", struct.pack("<5I", 0x2000001, 1, 0, 0, 0))
    except OSError:
        pytest.skip("file capabilities cannot be set here")
    answer = doctor(machine, "--", "./true", program=["./hindsight-collect"],
                    options={"cwd": machine.root, "user": NOBODY})
    assert says(answer["privileges"], "warning", "file capabilities")


def test_record_warns_of_a_static_program_and_runs_it(tmp_path):
    run("cc", "-static", "-xc", "-", "-o", tmp_path / "static", input="int main() { return 5; }")
    assert "statically linked" in record(tmp_path / "a.hind", tmp_path / "static", status=5).stderr
    record(tmp_path / "b.hind", "true")
    assert "not-injectable" in notes(tmp_path / "a.hind") and "not-injectable" not in notes(tmp_path / "b.hind")


def test_every_format_has_the_same_checks_and_keeps_text_harmless(machine):
    name = 'no\x1b[31m|"such",\nprogram'
    expected = {key: check["status"] for key, check in doctor(machine, "--", name).items() if isinstance(check, dict)}
    env = environment(machine)
    text, table, markdown = (hindsight("doctor", "--format", form, "--", name, env=env, status=1).stdout
                             for form in ("text", "csv", "markdown"))
    assert {row["id"]: row["status"] for row in csv.DictReader(io.StringIO(table))} == expected
    assert re.findall(r"^  (\w+)", text, re.M) == [*expected.values()]
    rows = [line.replace("\\|", "").split("|") for line in markdown.splitlines() if line.startswith("| ")]
    assert [row[2].strip() for row in rows if len(row) == 6 and row[2] != " Status "] == [*expected.values()]
    assert "\x1b" not in text + table + markdown
    assert all(len(line) <= 80 or "/" in line.split()[-1] for line in text.splitlines())


@pytest.mark.parametrize("arguments", [["--format", "xml"], ["--timeout", "0"], ["stray"]])
def test_bad_usage(arguments):
    assert "doctor --help" in hindsight("doctor", *arguments, status=2).stderr
