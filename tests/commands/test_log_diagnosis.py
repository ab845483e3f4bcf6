"""What `report` makes of logs. Lines are simulated, except in the tests of the corpus."""

import re

import pytest

from log_samples import BANNER, LOADING, ids, problems, report, write, xid
from support import CORPUS

LOGS = CORPUS.parent / "logs"


def corpus(pattern):
    found = sorted(LOGS.glob(pattern))
    if not found:
        pytest.skip("the log corpus is absent")
    return found


# For each file: its problems with their severities, and what they must say. The labels are model-labelled.
CORPUS_CASES = {
    "cases/01*": ("nccl-shm-full:error", "/dev/shm", "--shm-size"),
    "cases/02*": ("acs-blocks-gpudirect:error", "3a:08.0", "retesting", "virtual machines need"),
    "cases/03*": ("driver-library-mismatch:error", r"libraries \(460.73.01\).*module \(460.56\)", "upgrade", "Pin"),
    "cases/05*": ("cuda-system-not-ready:error", "NVSwitch", "Fabric Manager is not installed"),
    "cases/08*": ("xid-31:error", "same program faulted on 3 GPUs", "compute-sanitizer"),
    "cases/09*": ("xid-119:error", "Reset the GPU", "predates", "may help", "not the cause"),
    "cases/11*": ("nccl-timeout:error", "Ranks 1 and 2 .* first collective", "slow start", "logs: rank 0"),
    "cases/12*": ("windows-tdr:error", "Shorten", "TdrDelay"),
    "cases/13*": ("module-signature-rejected:error", "Secure Boot is on", "Enrol"),
    "cases/15*": ("profiled-program-failed:error", "alone first"),
    "cases/16*": ("profiler-permission:error", "CAP_SYS_ADMIN", "on the host", "container is not enough"),
    "cases/18*": ("cuda-ecc-error:error", "GPU 0000:10:00", "Reset", "remapped rows", "recurs"),
    "cases/20*": ("host-memory-error:error", "at P1-DIMMB1"),
    "cases/21*": ("",),
    "cases/23*": ("sanitizer-api-error:info", "usually handle", "no memory error"),
    "cases/24*": ("xid-145:info", "non-fatal NVLink event on link 7", "repeats"),
    "cases/25*": ("",),
    "cases/26*": ("needs-open-module:error", "0000:01:00", "Install the open"),
    "cases/28*": ("profiler-newer-than-driver:error", r"As a result.*\(11\)"),
    "cases/29*": ("profiler-older-than-driver:warning", "too old", "incomplete"),
    "cases/30*": ("cuda-call-failed:error cuda-routine-error:info", r"cuLaunchKernel returned 1 .*2048.*1024",
                  "201 .* routine: No CUDA context"),
    "cases/31*": ("profiler-cannot-connect:error", "launched through ncu.*CUDA call.*IPv4.*ports.*versions",
                  "possible"),
    "cases/32*": ("profiler-event-buffers:warning", "dropped", "twice"),
    "kernel/gpud-xid119*": ("xid-119:error", "0000:9b:00", "5 lines in 1 incident"),
    "kernel/gpud-oom*": ("xid-13:error host-out-of-memory:error", r"As a result.*\): 43", "Program: pt_main_thread"),
    "kernel/gpud-libnccl*": ("library-crash:error", "inside libnccl"),
    "kernel/gpud-peermem*": ("xid-48:error peermem-invalid-context:warning", r"As a result.*\): 94"),
    "kernel/gpud-kmsg-peermem*": ("peermem-invalid-context:warning", "7 lines in 1 incident"),
    "kernel/gpud-kmsg-raw*": ("",),
    "kernel/npd*": ("host-out-of-memory:error", "heapster"),
    "fabric/*12028.log": ("sxid-12028:warning", "non-fatal.* switch 0000:86:00.0"),
    "fabric/*burst.log": ("sxid-12028:warning", "18 lines in 1 incident"),
    "sanitizer/*Pool*": ("sanitizer-memory-error:error", r"Iota\(", "__global__ write", "out of bounds", "0x60"),
    "sanitizer/*Permissions*": ("sanitizer-memory-error:error", r"IncrementTwice\(", "not writable"),
    "sanitizer/*Naming*": ("sanitizer-leak:warning sanitizer-unused-memory:warning", "My allocation"),
    "bug-report/*": ("xid-56:warning pcie-link-reduced:info", "0000:0a:00", "display engine", "unused", "history"),
}


@pytest.mark.parametrize("pattern", CORPUS_CASES)
def test_corpus(pattern):
    expected, *phrases = CORPUS_CASES[pattern]
    found = problems(*corpus(pattern))
    assert " ".join(f"{it['id']}:{it['severity']}" for it in found) == expected
    text = " ".join(it["text"] for it in found)
    assert [phrase for phrase in phrases if not re.search(phrase, text)] == []


def test_corpus_coverage_is_told():
    def summary(pattern):
        last = report(*corpus(pattern))["findings"][-1]
        return last["id"], " ".join(last["evidence"])

    name, text = summary("cases/21*")
    assert name == "no-problem-found" and "sockets" in text and "for want of a kernel log" in text
    assert "for want of nvidia-smi output" in summary("bug-report/*")[1]


SIGNS = {
    "xid-6": "NVRM: Xid (0001:00): 6, PE0001",
    "xid-34": "NVRM: Xid (0001:00): 34",
    "xid-31": "NVRM: Xid (0000:01:00): 31, Ch 0000000b, engmask 00000120, intr 10000000",
    "xid-94": "NVRM: Xid (PCI:0000:07:00 GPU-I:05 GPU-CI:00): 94, pid='<unknown>', name=<unknown>, Contained: SM",
    "sxid-20034": "nvidia-nvswitch0: SXid (PCI:0000:c2:00.0): 20034, Fatal, Link 28 LTSSM Fault Up",
    "gpu-off-bus": "NVRM: The NVIDIA GPU 0000:29:00.0\nNVRM: (PCI ID: 10de:26b9) installed in this system has\n"
                   "NVRM: fallen off the bus and is not responding to commands.",
    "gpu-lost": "Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error",
    "gpu-asleep": "nvidia 0000:01:00.0: Unable to change power state from D3cold to D0, device inaccessible",
    "gpu-underpowered": "NVRM: GPU 0000:01:00.0: GPU does not have the necessary power cables connected.",
    "gpu-init-failed": "NVRM: GPU 0000:01:00.0: RmInitAdapter failed! (0x22:0x56:884)",
    "gpu-unsupported": "NVRM: The NVIDIA GPU 0000:01:00.0 (PCI ID: 10de:1c03)\nNVRM: installed in this system is not "
                       "supported by open",
    "gsp-firmware-missing": "nvidia 0000:01:00.0: Direct firmware load for nvidia/550.54.14/gsp_ga10x.bin failed",
    "pci-region-unassigned": "NVRM: This PCI I/O region assigned to your NVIDIA device is invalid:",
    "nouveau-in-the-way": "NVRM: GPU 0000:01:00.0 is already bound to nouveau.",
    "module-missing": "modprobe: FATAL: Module nvidia not found in directory /lib/modules/6.8.0",
    "module-wrong-kernel": "nvidia: disagrees about version of symbol module_layout",
    "module-build-failed": "Error! Bad return status for module build on kernel: 6.8.0 (x86_64)",
    "driver-unreachable": "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.",
    "driver-library-mismatch": "NVRM: API mismatch: the client 'smi' (pid 4)\nNVRM: has the version 570.124.06, but",
    "no-nvidia-device": "No devices were found",
    "container-lost-gpus": "Failed to initialize NVML: Unknown Error",
    "display-init-failed": "[    21.042] (EE) NVIDIA(GPU-1): Failed to initialize the NVIDIA GPU at PCI:11:0:0.",
    "pcie-error": "pcieport 0000:00:03.1: PCIe Bus Error: severity=Uncorrectable (Fatal), type=Transaction Layer",
    "pcie-corrected": "pcieport 0000:00:03.1: AER: Corrected error received: 0000:0a:00.0",
    "iommu-fault": "nvidia 0000:01:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x000d address=0x1000]",
    "fabric-manager-mismatch": "fabric manager NVIDIA GPU driver interface version 535.104.05 don't match with driver "
                               "version 535.129.03. Please update with matching NVIDIA driver package.",
    "fabric-manager-failed": "systemd[1]: Failed to start NVIDIA fabric manager service.",
    "host-memory-error": "EDAC MC0: 1 UE memory read error on CPU_SrcID#0_MC#0_Chan#1_DIMM#0 (channel:1 slot:0)",
    "host-memory-corrected": "EDAC MC0: 1 CE memory read error on CPU_SrcID#0_MC#0_Chan#1_DIMM#0 (channel:1 slot:0)",
    "host-out-of-memory": "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.",
    "host-allocation-failed": "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes",
    "kernel-panic": "Kernel panic - not syncing: Fatal exception",
    "hung-in-driver": "INFO: task nvidia-smi:4242 blocked for more than 120 seconds.",
    "windows-driver-error": "Error\t3/5/2024 11:00:00 AM\tnvlddmkm\t153\tNone\tThe description cannot be found",
    "device-lost": "vkQueueSubmit failed: VK_ERROR_DEVICE_LOST",
    "cuda-out-of-memory": "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has",
    "cuda-driver-too-old": "cudaErrorInsufficientDriver: CUDA driver version is insufficient for CUDA runtime version",
    "cuda-ptx-too-new": "CUDA error: the provided PTX was compiled with an unsupported toolchain.",
    "cuda-no-kernel-image": "RuntimeError: CUDA error: no kernel image is available for execution on the device",
    "cuda-forward-compatibility": "Error 804: forward compatibility was attempted on non supported HW",
    "cuda-watchdog": "CUDA error: the launch timed out and was terminated",
    "cuda-assertion": "RuntimeError: CUDA error: device-side assert triggered",
    "cuda-kernel-fault": "RuntimeError: CUDA error: an illegal memory access was encountered",
    "cuda-nvlink-error": "CUDA error: uncorrectable NVLink error detected during the execution",
    "cuda-no-device": "RuntimeError: No CUDA GPUs are available",
    "cuda-error": "RuntimeError: CUDA error: invalid device ordinal",
    "nccl-memory-lock": "h:1:2 [0] misc/ibvwrap.cc:262 NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate",
    "nccl-duplicate-gpu": "h:1:2 [0] init.cc:7 NCCL WARN Duplicate GPU detected : rank 0 and rank 1 both on",
    "nccl-rdma-error": "h:1:2 [0] ib.cc:1 NCCL WARN NET/IB: Got completion from peer 192.0.2.1<4> with status=12",
    "nccl-cannot-connect": "h:1:2 [0] socket.cc:4 NCCL WARN socketStartConnect: Connect failed : No route to host",
    "nccl-peer-gone": "h:1:2 [0] socket.cc:5 NCCL WARN socketProgress: Connection closed by remote peer node-b<4>",
    "nccl-mismatch": "RuntimeError: Detected mismatch between collectives on ranks.",
    "nccl-cuda-error": "h:1:2 [0] enqueue.cc:1 NCCL WARN Cuda failure 1 'invalid argument'",
    "nccl-failed": "ncclSystemError: System call (e.g. socket, malloc) or external library call failed",
    "nccl-warning": "h:1:2 [0] graph.cc:1 NCCL WARN Something new happened",
    "child-crashed": "./job.sh: line 3:  4242 Segmentation fault      (core dumped) ./train",
    "worker-killed": "RuntimeError: DataLoader worker (pid 7) is killed by signal: Killed.",
    "rank-failed": "E0305 11:00:00.000 7 api.py:869] failed (exitcode: -9) local_rank: 3 (pid: 7) of binary: python",
    "sanitizer-memory-error": "========= Invalid __shared__ read of size 8 bytes\n=========     at f()+0x70 in a.cu:9",
    "sanitizer-uninitialised": "========= Uninitialized __global__ memory read of size 4 bytes",
    "sanitizer-race": "========= Error: Race reported between Write access at f(int)+0x70 in a.cu:9",
    "sanitizer-errors": "========= Something new\n========= ERROR SUMMARY: 2 errors",
    "profiler-rival": "==ERROR== Profiling failed because a driver resource was unavailable.",
    "profiler-unsupported-gpu": "==ERROR== Profiling is not supported on device 0.",
    "profiler-lock-file": "==ERROR== Failed to open/create lock file /tmp/nsight-compute-lock",
    "profiler-importer-missing": "Importer error status: The importer binary and its dependencies were not found.",
    "profiler-injection-missing": "2024-03-05 11:00:00.1|ERROR|Nvda.Monitor|Could not find the x86 injection library",
    "profiler-no-process": "No processes found on device",
    "profiler-no-kernels": "==WARNING== No kernels were profiled.",
    "profiler-error": "2024-03-05 11:00:00.1|ERROR|Nvda.Monitor|Something new",
    "debugger-no-source": "The breakpoint will not currently be hit. CUDA: No source correspondence for breakpoint.",
    "debugger-wpf-acceleration": "WARN|WPF hardware acceleration is enabled on this machine.",
    "debugger-display-attached": "Nsight Debug: the GPU has a display attached and cannot be paused.",
}


def test_each_kind_of_problem_is_known_and_fully_worded(tmp_path):
    for name, text in SIGNS.items():
        (found,) = problems(write(tmp_path, *[f"Mar  5 11:00:00 node-a kernel: {it}" if "NVRM" in it else it
                                              for it in text.split("\n")]))
        assert found["id"] == name
        assert found["advice"] and not re.search(r"[{}]|  |^ | [,.:]|[ :(]$", found["title"]), found["title"]


def test_healthy_lines_raise_nothing(tmp_path):
    path = write(
        tmp_path, "[    1.200000] r8169 0000:05:00.0 eth0: RTL8168h/8111h, XID 541, IRQ 50", "taxid 119 is a species",
        "pcieport 0000:00:01.1: AER: enabled with IRQ 27", "gcc -DNVRM -c nv.c", "secureboot: Secure boot enabled",
        "nvidia: module verification failed: signature and/or required key missing - tainting kernel",
        "Unit nvidia-fabricmanager.service could not be found.", "\tError Correction Type: Multi-bit ECC",
        "EDAC MC0: Giving out device to module skx_edac", "\tLocator: P1-DIMMB1", "fault injection is not installed",
        "Loading of unsigned module is rejected", "NVRM: GPU 0000:01:00.0 is already bound to vfio-pci.",
        "========= ERROR SUMMARY: 0 errors", '"OOMKilled": false,', "CUDA error: no error",
        "sshd[1]: Connection reset by peer", "curl: Failed to connect to example.com", "WPF acceleration is disabled",
        "==PROF== Trying to connect to process on host: localhost", "==PROF== Connected to process 3 (/app)")
    findings = report(path)["findings"]
    assert {it["severity"] for it in findings} == {"info"} and findings[-1]["id"] == "no-problem-found"


def at(seconds, text):
    return f"[{seconds:12.6f}] {text}"


@pytest.mark.parametrize("faults, cause, phrase", [
    ([("3b", "a"), ("5e", "a")], "program", "same program"),
    ([("3b", "a"), ("3b", "b"), ("3b", "c")], "hardware", "this one GPU"),
    ([("3b", "a"), ("5e", "b")], "program", "that they share"),
])
def test_the_pattern_of_faults_decides_the_cause(tmp_path, faults, cause, phrase):
    (found,) = problems(write(tmp_path, *[at(100 + 50 * number, xid(31, gpu, pid=number + 1, name=name))
                                          for number, (gpu, name) in enumerate(faults)]))
    assert (found["cause"], found["incidents"]) == (cause, len(faults)) and phrase in found["text"]


def test_the_first_cause_takes_in_its_cascade_and_nothing_else(tmp_path):
    write(tmp_path, at(50, xid(43, pid=3)), at(900, xid(79)), at(900.1, xid(45, pid=4)), at(901, xid(45, "5e", pid=5)),
          at(902, xid(154, rest="GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)")))
    write(tmp_path, "CUDA error: unspecified launch failure", name="job.log")
    found = problems(tmp_path)
    assert [(it["id"], it["severity"]) for it in found] == [
        ("xid-43", "error"), ("xid-79", "error"), ("xid-45", "info")]
    assert "Node Reboot Required" in found[1]["advice"] and found[2]["gpus"] == ["0000:5e:00"]


@pytest.mark.parametrize("stamps, boundary", [
    (["[  500.000000] ", "[    3.000000] "], "usb 1-1: new device"),
    (["Mar  5 11:00:00 a kernel: ", "Mar  5 12:00:00 a kernel: "], BANNER),
    (["Mar  5 11:00:00 a kernel: ", "Mar  5 12:00:00 a kernel: "], LOADING.format("535.1")),
    (["Mar  5 11:00:00 a kernel: ", ""], "-- Boot 0123456789abcdef0123456789abcdef --"),
])
def test_a_fatal_fault_of_an_earlier_boot_stays_a_warning(tmp_path, stamps, boundary):
    (found,) = problems(write(tmp_path, stamps[0] + xid(79), stamps[1] + boundary))
    assert (found["period"], found["severity"]) == ("history", "warning")


@pytest.mark.parametrize("loaded, severity", [("570.124.06", "info"), ("570.26", "warning")])
def test_only_evidence_of_a_fix_makes_a_problem_context(tmp_path, loaded, severity):
    (found,) = problems(write(tmp_path, at(900, "NVRM: API mismatch: the client has the version 570.124.06, but"),
                              at(5, LOADING.format(loaded))))
    assert found["severity"] == severity


@pytest.mark.parametrize("driver, toolkit, phrases", [
    ("535.129.03", "12.4", ["made for CUDA up to 12.2", "550.54.14 for its PTX"]),
    ("570.124.06", "13.0", ["made for CUDA up to 12.8", "needs driver 580"]),
    ("418.39", "10.2", ["made for CUDA up to 10.1", "needs driver 440.33."]),
    ("990.1", "19.0", ["its CUDA version is unknown", "the driver that it needs is unknown"]),
])
def test_versions_are_looked_up_or_unknown(tmp_path, driver, toolkit, phrases):
    (found,) = problems(write(tmp_path, LOADING.format(driver), f"Cuda compilation tools, release {toolkit}, V",
                              "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"))
    assert all(phrase in found["text"] for phrase in phrases)


def test_unknown_codes_and_known_fixes_are_not_guessed(tmp_path):
    found = problems(write(tmp_path, at(1, LOADING.format("525.125.06")), at(9, xid(119)), at(9, xid(999, "5e")),
                           at(9, "nvidia-nvswitch0: SXid (PCI:0000:c2:00.0): 99999, Non-fatal, Link 1 New")))
    assert [("unknown code" in it["title"], "predates" in it["text"]) for it in found] == [
        (False, False), (True, False), (True, False)]


def test_the_silent_ranks_are_named_across_files(tmp_path):
    for rank in range(4):
        waited = f"[Rank {rank}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=77, OpType=BROADCAST"
        write(tmp_path, f"h:1:2 [0] NCCL INFO comm 0x1 rank {rank} nranks 4 cudaDev 0", *[waited] * (rank != 3),
              name=f"{rank}.log")
    (found,) = problems(tmp_path)
    assert "Ranks 0, 1 and 2" in found["title"] and "Did not report in these logs: rank 3." in found["evidence"]


def test_cuda_log_reasons_pair_by_thread(tmp_path):
    said = [(1, "Too big"), (2, "Too odd"), (1, "Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuA"),
            (2, "Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuB")]
    found = problems(write(tmp_path, *[f"[10:00:00.100][{thread}][CUDA][E] {text}" for thread, text in said]))
    assert [(it["title"][:3], it["title"][-3:]) for it in found] == [("cuA", "big"), ("cuB", "odd")]


def test_a_flood_is_counted_exactly(tmp_path):
    path = write(tmp_path, *[at(1000 * (number // 7) + number % 7, xid(62)) for number in range(7 * 900)])
    assert ids(path) == ["xid-62"] and "6,300 lines in 900 incidents" in problems(path)[0]["text"]
