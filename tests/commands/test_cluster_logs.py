"""Logs as schedulers, containers and launchers leave them. Every line is simulated, and every name made up."""

import json

import pytest

from log_samples import BANNER, LOADING, ids, lines, problems, report, write, xid
from support import hindsight, hindsight_json, run

TIMEOUT = "[rank0]:[E305 11:10:00.1 PG.cpp:6] [Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9"
PEER_GONE = "h:1:2 [0] socket.cc:5 NCCL WARN socketProgress: Connection closed by remote peer b<4>"
STUCK = "[rank0]:[F305 11:20:00.1 PG.cpp:7] [PG 0 Rank 0] ProcessGroupNCCL's watchdog got stuck for 480 seconds"
TRACE = "RIP: 0010:_nv000001rm+0x1b/0x90 [nvidia]"


@pytest.mark.parametrize("expected, said", [
    ("xid-79", ["I0305 11:00:00.1 1 health.go:1] XidCriticalError: Xid=79 on Device=GPU-1; marking device"]),
    ("job-cancelled", ["slurmstepd: error: *** JOB 4 ON a CANCELLED AT 2024-03-05T11:00:00 DUE TO TIME LIMIT ***",
                       PEER_GONE]),
    ("rank-exception", ["[rank2]: Traceback (most recent call last):", "[rank2]: KeyError: 'x'", TIMEOUT, STUCK]),
    ("cuda-out-of-memory", ["[rank2]: ValueError: CUDA out of memory.", TIMEOUT]),
    ("cuda-out-of-memory", ["XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9 bytes."]),
    ("cuda-out-of-memory", ["To avoid this, use less. CUDA out of memory. Set it to avoid fragmentation."]),
    ("cuda-kernel-fault", ["FAILED a.py::test_b - RuntimeError: CUDA error: an illegal memory access"]),
    ("cuda-no-device", ["UserWarning: CUDA initialization: CUDA unknown error - this may be due to"]),
    ("cuda-library-missing", ["ImportError: libcudnn.so.8: cannot open shared object file"]),
    ("cuda-library-missing", ["cli: load library failed: libnvidia-ml.so.1: cannot open shared object"]),
    ("cuda-peer-access", ["CUDA error: Invalid access of peer GPU memory over nvlink or a hardware error"]),
    ("rendezvous-failed", ["DistStoreError: Timed out after 601 seconds waiting for clients. 3/4 clients joined."]),
    ("rendezvous-failed", ["DistNetworkError: The server socket has failed to listen on any local network address"]),
    ("gloo-failed", ["RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:4"]),
    ("driver-out-of-memory", ["NVRM: nvCheckOkFailedNoLog: Check failed: Out of memory [NV_ERR_NO_MEMORY]"]),
    ("nccl-timeout", [TIMEOUT, "terminate called after throwing an instance of 'c10::DistBackendError'"]),
    ("retold-xid", ["dcgm-health: GPU 3 reported XID error 79"]),
    ("nccl-stuck", [STUCK]),
    ("nccl-timeout", [TIMEOUT, STUCK]),
    ("nccl-port-down", ["h:1:2 [0] ib.cc:1 NCCL WARN NET/IB : mlx5_2:1 Got async event : port error", TIMEOUT]),
    ("container-runtime-missing", ['docker: could not select device driver "" with capabilities: [[gpu]].']),
    ("inforom-corrupt", ["WARNING: infoROM is corrupted at gpu 0000:3B:00.0"]),
    ("uvm-fatal", ["NVRM: uvm encountered global fatal error 0x60, requiring os reboot to recover.",
                   xid(154, rest="GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)")]),
    ("nvlink-detection-failed", ["NVRM: knvlinkDiscover: Getting peer1's postRxDetLinkMask failed!"]),
    ("display-stalled", ["nvidia-modeset: ERROR: GPU:0: Error while waiting for GPU progress: 0x0000c67d:0"]),
    ("peermem-not-loaded", ["modprobe: ERROR: could not insert 'nvidia_peermem': Invalid argument"]),
    ("trace-in-driver", ["BUG: kernel NULL pointer dereference, address: 00000000000000b1", TRACE]),
    ("xid-79", [xid(79), TRACE, STUCK]),
    ("kernel-log-closed", ["dmesg: read kernel buffer failed: Operation not permitted"]),
    ("machine-check", ["{1}[Hardware Error]: event severity: fatal", "Kernel panic - not syncing: Fatal hardware"]),
    ("gsp-silent", ["NVRM: _kgspRpcRecvPoll: GSP RM heartbeat timed out"]),
    ("host-out-of-memory", ["srun: error: a: task 3: Out Of Memory", "srun: error: a: tasks 0-2: Killed"]),
    ("host-allocation-failed", ["OutOfMemoryError: Task was killed due to the node running low on memory."]),
    ("rank-failed", ["srun: error: a: task 3: Segmentation fault (core dumped)"]),
    ("rank-failed", ["mpirun noticed that process rank 2 with PID 0 on node a exited on signal 9 (Killed)."]),
    ("rank-failed", ["[ERROR] [launch.py:321:sigkill_handler] ['python'] exits with return code = -9"]),
    ("cuda-after-fork", ["RuntimeError: Cannot re-initialize CUDA in forked subprocess."]),
    ("cuda-error", ["CUDA error at a.cu:12 code=999(cudaErrorUnknown)"]),
    ("cuda-error", ["parallel_for failed: cudaErrorInvalidDeviceFunction: invalid device function"]),
    ("xid-48", ["PRIORITY=4", "MESSAGE=" + xid(48)]),
])
def test_the_first_cause_is_the_only_problem(tmp_path, expected, said):
    (found,) = problems(write(tmp_path, *said))
    assert found["id"] == expected and found["advice"] and not set("{}[]") & set(found["title"])


def test_speaking_of_a_fault_is_none(tmp_path):
    assert ids(write(
        tmp_path, "+ dmesg | grep -c 'RmInitAdapter failed'", "COMMAND=/bin/grep 'NVRM: GPU has fallen off the bus' a",
        "If you see CUDA out of memory errors, lower the batch size.", "Offloading to avoid CUDA out of memory",
        "tests/test_a.py::test_b[CUDA_ERROR_ILLEGAL_ADDRESS] PASSED", "health.go:1] Skipping XidCriticalError events",
        "NCCL INFO NET/Plugin : dlerror=libnccl-net.so: cannot open shared object file",
        "[W socket.cpp:4] [c10d] The server socket has failed to listen on [::]:29500 (errno: 97)",
        "Modules linked in: nvidia(POE)", " ? _nv000001rm+0x1b/0x90 [nvidia]")) == []


@pytest.mark.parametrize("stamp", ["[{:12.6f}] ", "[Tue Mar  5 11:00:00 2024] ", ""])
def test_the_hosts_of_pdsh_are_kept_apart(tmp_path, stamp):
    path = write(tmp_path, f"n01: {stamp.format(900)}{xid(79)}", f"n02: {stamp.format(901)}{xid(119)}",
                 f"n03: {stamp.format(5)}{xid(79)}")
    lost, timed_out = problems(path)
    assert (timed_out["id"], lost["severity"]) == ("xid-119", "error")
    assert "of n01" in lost["title"] and "of n03" in lost["title"]


def test_a_reversed_journal_makes_no_fault_history_or_fixed(tmp_path):
    said = {"11:40": xid(79), "11:30": "NVRM: GPU 0000:5e:00.0 is already bound to nouveau.",
            "11:01": LOADING.format("550.1"), "11:00": BANNER, "09:00": "usb 1-1: new device"}
    found = problems(write(tmp_path, *[f"Mar  5 {time}:00 a kernel: {text}" for time, text in said.items()]))
    assert [it["severity"] for it in found] == ["error", "error"]


def test_a_crash_names_the_program_and_a_real_library(tmp_path):
    crash = "6,3,5000,-;app[7]: segfault at 0 ip 1 sp 2 error 4 in "
    assert ids(write(tmp_path, crash + "libcuda-tool[7f00+1000]")) == []
    assert "(app)" in problems(write(tmp_path, crash + "libcuda.so.550.1[7f00+1000]"))[0]["title"]


def test_a_failed_download_is_no_healthy_log(tmp_path):
    page = write(tmp_path, "<!DOCTYPE html>", "<html>403</html>", name="nvidia-bug-report.log.gz")
    assert "not a format" in hindsight("report", page, status=2).stderr
    run("tar", "cf", "a.tar", page.name, cwd=tmp_path)
    assert "no-problem-found" not in [it["id"] for it in report(tmp_path / "a.tar")["findings"]]


@pytest.fixture
def copies(tmp_path):
    """A log's bundle, and both redacted, each decompressed."""
    def make(said):
        log, key = write(tmp_path, *said), write(tmp_path, "a key that is long enough", name="key")
        hindsight("bundle", "-o", tmp_path / "box.hind", log, env={"HINDSIGHT_SYSTEM_ROOT": str(tmp_path)})
        for source in ("a.log", "box.hind"):
            hindsight("convert", "--redact", "--key", key, tmp_path / source, "-o", tmp_path / f"{source}.hind")
        return [run("zstd", "-dc", tmp_path / name).stdout for name in ("box.hind", "a.log.hind", "box.hind.hind")]
    return make


def test_environments_and_logins_reach_no_copy(tmp_path, copies):
    said = [text.replace("@", f"s3cret{number:02}") for number, text in enumerate([
        "MY_CONN=@", 'declare -x db="@"', " 0: MY_CONN=@", "[rank0]:MY_CONN=a @", "NCCL_DEBUG=INFO MY_CONN=@ ./app",
        "2024-03-05T11:00:00.1Z stdout F MY_CONN=@", "Mar  5 11:00:00 a job[1]: MY_CONN=@", "docker run -e MY_CONN=@",
        "environ({'A_B': 'it\\'s @', 'OMP_NUM_THREADS': '8'})", '"Env": ["CUDA_VERSION=12.4", "MY_CONN=@"]',
        '{"log":"MY_CONN=@\\n","stream":"stdout"}', "      MY_CONN:  @", "      value: @",
        "ipmitool -H b -U admin -P @ sel list", "docker login -u b -p @ nvcr.io", "wandb login @0123456789",
        "  wandb_api_key ........ @", "GET /c?sv=1&sig=@0123456789", "+ mysql -uroot -p@ runs",
        "RANK=0 MY_CONN=a @ ./app", "HOST=@ STEP=@ MY_CONN=@", "MY_CONN=1 @", 'JOB_ID="a @" ok', "CFLAGS=-Werror -I@",
        '{"log":"HOST=a\\"@ b","stream":"stdout"}', "node07: MY_CONN=@", "[1,0]<stdout>:MY_CONN=@",
        "INFO:root:MY_CONN=@", "(Worker pid=12) MY_CONN=@", "[11:00:00,1] [INFO] [launch.py:138:main] 0 MY_CONN=@"])]
    kept = ["NCCL_DEBUG=INFO", "'OMP_NUM_THREADS': '8'", "CUDA_VERSION=12.4", '"stream":"stdout"',
            "microcode: sig=0x50654", 'PRETTY_NAME="Debian 12"', "Vector table: BAR=0 offset=0"]
    for text in [*copies(said + kept[-3:]), "\n".join(it["text"] for it in lines(tmp_path / "a.log"))]:
        assert "s3cret" not in text and [it for it in kept if it not in text] == []


@pytest.mark.parametrize("label, shown", [
    ("RANK=3", "RANK=3"), ("[rank3]: LOCAL_RANK=3 GPU=1", "[rank3]: LOCAL_RANK=3 GPU=1"), ("NODE=a7", "NODE=***"),
    ('JOB_ID="a 7" PID=9', "JOB_ID=*** PID=9"), ("SHARD=b", "SHARD=***"), ("STEP=1 LOSS=nan", "STEP=1 LOSS=nan"),
    ("RANK=3 WORLD_SIZE=8", "RANK=3 WORLD_SIZE=***"), ("SLURM_PROCID=3", "SLURM_PROCID=***"),
    ("RANK=3, STEP=10:", "RANK=3, STEP=10:")])
def test_a_label_does_not_take_its_message_with_it(tmp_path, copies, label, shown):
    said = ["RuntimeError: CUDA error: an illegal memory access was encountered", xid(48)]
    said += [] if label == "SHARD=b" else ["Failed to initialize NVML"]
    bundled = copies([f"{label} {it}" for it in said])[0]
    assert all(f"{shown} {it}\n" in bundled for it in said)
    for name in ("a.log", "box.hind", "a.log.hind", "box.hind.hind"):
        assert "xid-48" in [it["id"] for it in report(tmp_path / name)["problems"]]


TRACEBACK = ["Traceback (most recent call last):", '  File "train.py", line 3, in <module>', "    raise KeyError(name)"]


@pytest.mark.parametrize("prefix", ["", "[rank1]: ", "2024-03-05T11:00:00.1Z stderr F "])
@pytest.mark.parametrize("raised", ["RuntimeError: loss is NaN", "NotImplementedError", "Exception: no"])
def test_the_exception_that_ends_a_traceback_is_named(tmp_path, prefix, raised):
    path = write(tmp_path, *[prefix + it for it in ("starting", *TRACEBACK, raised, "bye")])
    assert [it["title"] for it in problems(path)] == ["Python raised " + raised.split(":")[0]]
    assert prefix + raised in [it["text"] for it in lines(path, "--severity", "warning")]


@pytest.mark.parametrize("said, name", [
    ([*TRACEBACK, "    ^^^^^", "subprocess.TimeoutExpired: 5 s"], "TimeoutExpired"),
    ([it + "  " for it in (*TRACEBACK, "MemoryError")], "MemoryError"),
    ([it.replace(" ", "\N{NO-BREAK SPACE}") for it in (*TRACEBACK, "KeyError: 1")], "KeyError"),
    ([json.dumps({"level": "ERROR", "exc": "\n".join([*TRACEBACK, "ValueError: nan"])})], "ValueError"),
    (["\r 40%|####  | 4/10 [49.5it/s]" + TRACEBACK[0], *TRACEBACK[1:], "OSError: full"], "OSError"),
    (["  + Exception Group " + TRACEBACK[0], *["  | " + it for it in (*TRACEBACK[1:], "ExceptionGroup: two")]],
     "ExceptionGroup")])
def test_other_shapes_of_traceback(tmp_path, said, name):
    assert [it["title"] for it in problems(write(tmp_path, "starting", *said, "bye"))] == ["Python raised " + name]


@pytest.mark.parametrize("said", [["retrying after TimeoutError: 3 s"], ["ValueError: quoted"],
                                  ["Exception ignored in: <function A.__del__>", *TRACEBACK, "KeyError: 'a'"]])
def test_an_exception_that_ended_nothing_is_no_problem(tmp_path, said):
    assert ids(write(tmp_path, "starting", *said, "bye")) == []


def test_a_clusters_hosts_and_users_are_redacted(tmp_path, copies):
    templates = [
        "slurmstepd-@3: error: x", "[@-9:12345] *** Process received signal ***", "rank 2 with PID 0 on node @5 exited",
        "Connection closed by remote peer @<53412>", "The client socket has connected to [@]:12345",
        "The client socket has timed out while trying to connect to (@, 29500).", "The node '@_4411_0' has failed",
        "   UserId=@(5012)", "Nice=0 Account=@", "Node:      @-pool-1/10.2.3.4", "Successfully assigned ml/a to @",
        "[1709546400.1] [@-3:4411 :0] ib_md.c:3 UCX ERROR", "nfs: server @ not responding", "@:/a on /mnt type nfs4",
        "ssh: connect to host @8 port 22", "CRON[9]: (@) CMD (true)", "su[9]: (to root) @ on pts/0",
        "wandb: Currently logged in as: @ (team)", "@    4411 99.0  1.2 123456 65432 ?  Rl   10:00   1:23 python",
        'op=PAM acct="@"', "MachineName  : @", "torchrun --rdzv_endpoint=@:29500", "torchrun --master_addr @ a.py",
        "@01: [ 12.500000] eth0: up", "error: Nodes @[3-4] not responding", "@: Test NCCL failure common.cu:9",
        "srun: error: @07: task 3\nits neighbours @08 and @[10-12]", "E: ID_SERIAL_SHORT=@123",
        "Running as user @"]
    names = [f"zq{chr(97 + number // 26)}{chr(97 + number % 26)}wombat" for number in range(len(templates))]
    numbers = {"0, NVIDIA H100, 1652922099999": "1652922099999", "mtu 5 GID 0 (80FE/1A2B3CFEFF4D5E6F)": "1A2B3CFEFF",
               "memcg=kubepods-pod7bd4a1b2_1111_2222_3333_444455556666.slice": "7bd4a1b2"}
    kept = ["rank0: [2024-03-05] on node 0, node failure, host memory", "[E ProcessGroupNCCL.cpp:616] [c10d] peer 1"]
    plain, *redacted = copies([it.replace("@", name) for it, name in zip(templates, names)] + [*numbers, *kept])
    planted = names + list(numbers.values())
    assert all(it in plain for it in planted)
    for text in redacted:
        assert [it for it in planted if it in text] == [] and all(it in text for it in kept)
    assert names[3] in hindsight_json("info", tmp_path / "a.log")["personal_data"]["host names"]


def test_missing_firmware_is_still_known_after_redaction(tmp_path, copies):
    copies(["nvidia 0000:01:00.0: Direct firmware load for nvidia/550.54.14/gsp_ga10x.bin failed with error -2"])
    assert ids(tmp_path / "a.log.hind") == ["gsp-firmware-missing"]
