"""`convert --redact`, and what `info` says of personal data. Every identifier here is made up."""

import base64
import gzip
import json
import random
import re
import stat

import pytest

from support import ROOT, events, facts, hindsight, hindsight_json, run, settings
from test_state import LOGS, collective, needs_corpus, problems, write_dumps
from traces import annotation, kernel, write_capture, write_trace

UUID = "7d1c2b9e-55aa-4c0f-9e21-0badc0ffee42"
BLOB = base64.encodebytes(random.Random(1).randbytes(130)).decode()
# Each line, and the words in it that must go.
PLANTED = {
    "Jan  2 10:00:00 quokka7 sshd[9]: session opened for user wilhelmina": ["quokka7", "wilhelmina"],
    "later QUOKKA7 ran wilhelmina_sweep": [],
    "numbat-12:411:502 [0] NCCL INFO Using eth0:10.81.4.7<0>": ["numbat-12", "10.81.4.7"],
    "uname: Linux dingo 6.8.0-31-generic #31 SMP": ["dingo"],
    "<Computer>WOMBAT-PC</Computer> C:\\Users\\Jo Bloggs\\Secret Plans\\a.cu": ["wombat-pc", "bloggs", "plans"],
    "peer 203.0.113.77:29500, [fe80::1c2d:3e4f:5a6b:7c8d]:22, 172.20.3.9/24": [
        "203.0.113.77", "1c2d:3e4f", "172.20.3.9"],
    "counters bytes_sent.10.66.5.4 and eth0.192.168.77.3": ["10.66.5.4", "192.168.77.3"],
    "saved /data/train.log.10.77.55.44 /data/10.88.66.33.log": ["77.55.44", "88.66.33"],
    "link/ether b8:ce:f6:12:34:56 is B8-CE-F6-12-34-56 on enxb8cef6123456": ["f6:12:34", "f6-12-34", "f6123456"],
    "mail ottoline@bilby.example.org or see https://wiki.bilby.corp/teams/emu": ["ottoline", "bilby", "/emu"],
    f"GPU-{UUID} MIG-{UUID.upper()} {UUID.replace('-', '')}": ["0badc0ffee42"],
    "Serial Number : 1652123098765, again as 1652123098765; GPU PDI : 0xd52bae2e4582ffff": [
        "1652123098765", "d52bae2e"],
    'File "/home/zebedee/moonshot/net.py", /scratch/kookaburra/ckpt_3.pt ../platypus/x': [
        "zebedee", "moonshot", "kookaburra", "platypus"],
    "open('/data/tall poppy/a.bin') -I/opt/echidna/include src/cassowary.cu:12": ["poppy", "echidna", "cassowary"],
    "HF_TOKEN=hf_aBcDeFgHiJkLmNoPqRsTuVwXyZ01 --password hunter2hunter2": ["aBcDeFgH", "hunter2"],
    "postgres://app:s3cr3tpw@db/x " + BLOB.split()[0]: ["s3cr3tpw"],
    "100: 02 00 01 25 de ad be ef 13 37 c0 de 00 00 00 00": ["de ad be ef"],
    'kubelet[7]: "Killing container" pod="potoroo/galah-worker-0" containerName="bandicoot"': [
        "potoroo", "galah", "bandicoot"],
    "JobId=41 JobName=lorikeet": ["lorikeet"],
}
TEXT = "\n".join(PLANTED) + "\n" + BLOB + "-----BEGIN PRIVATE KEY-----\nshortkeyline\n-----END PRIVATE KEY-----\n"
WORDS = [word.lower() for words in PLANTED.values() for word in words] + [
    "shortkeyline", *(line[:20].lower() for line in BLOB.split())]


@pytest.fixture
def redact(tmp_path):
    (tmp_path / "key").write_text("a key that is long enough\n")

    def convert(*inputs, name="redacted.hind", key=tmp_path / "key", option="--redact"):
        hindsight("convert", option, "--key", key, *inputs, "-o", tmp_path / name, "--force")
        return tmp_path / name
    return convert


def leaks(path, words=WORDS):
    """The words that are in the file's markers or its decompressed frames."""
    content = (path.read_bytes().decode(errors="surrogateescape") + run("zstd", "-dc", path).stdout).lower()
    return [word for word in words if word in content]


def test_a_common_host_name_goes_from_its_fields_and_logs_still_join(tmp_path, redact):
    capture = write_capture(tmp_path / "run.hind", """environment { key: "label.customer" value: "Acme" }
        run { host: "vm" time_zero_ns: 1709636400000000000 start_ns: 0 end_ns: 60000000000 }""")
    (tmp_path / "kern.log").write_text("2024-03-05T11:00:20Z vm kernel: NVRM: Xid (PCI:0000:3b:00): 31, in a vm\n")
    shared, log = redact(capture), redact(tmp_path / "kern.log", name="log.hind")
    (host,) = facts(shared)["run"][0]["host"]
    assert re.fullmatch("host-[0-9a-f]{10}", host)
    assert facts(redact(shared, name="twice.hind"))["run"][0]["host"] == [host]
    assert re.search(f" {host} kernel: .* in a vm$", hindsight("logs", log).stdout)
    assert len(hindsight_json("report", shared, log)["gpu_incidents"]) == 1
    assert re.search(r"labels +customer=Acme", hindsight("info", shared).stdout)


def test_nothing_planted_anywhere_survives(tmp_path, redact):
    # The places come from the schema, so a field that is added later is planted too.
    schema = (ROOT / "formats/capture.proto").read_text()
    fields = {name: re.findall(r"^  (?:optional|repeated) (\w+) (\w+) =", body, re.M)
              for name, body in re.findall(r"^message (\w+) \{(.*?)^\}", schema, re.M | re.S)}
    one_line = json.dumps(TEXT)

    def planted(message):
        return " ".join(f"{name}: {one_line}" if kind == "bytes" else f"{name} {{ {planted(kind)} }}"
                        for kind, name in fields[message] if kind == "bytes" or kind in fields)
    middle = TEXT.index("wilhelmina") + 4
    capture = write_capture(tmp_path / "quokka7.hind", planted("Facts") + f"""
        attachment {{ name: "/home/zebedee/pieces" offset: 0 data: {json.dumps(TEXT[:middle])} }}
        attachment {{ name: "/home/zebedee/pieces" offset: {middle} data: {json.dumps(TEXT[middle:])} }}
        attachment {{ name: "opaque" data: "\\000quokka7" }}
        environment {{ key: "env.PRIVATE_PLAN" value: "boomerang" }}
        environment {{ key: "label.api_key" value: "billabong" }}""", TEXT)
    words = WORDS + ["boomerang", "billabong"]
    assert leaks(capture, words) == words
    for option in ("--redact", "--redact-names"):
        assert leaks(redact(capture, option=option), words) == []
    assert "1 attached file dropped" in json.dumps(facts(redact(capture))["note"])


def test_nor_in_logs_bundles_or_file_names(tmp_path, redact):
    folder = tmp_path / "moonshot"
    folder.mkdir()
    (folder / "kookaburra.log").write_text(TEXT)
    (folder / "wide.log").write_text(TEXT, encoding="utf-16")
    (folder / "platypus.log.gz").write_bytes(gzip.compress(TEXT.encode()))
    run("tar", "cf", tmp_path / "logs.tar", "moonshot", cwd=tmp_path)
    hindsight("bundle", "-o", tmp_path / "box.hind", folder, env={"HINDSIGHT_SYSTEM_ROOT": str(folder)})
    for source in (folder, tmp_path / "logs.tar", tmp_path / "box.hind"):
        listed = hindsight_json("info", source)["personal_data"]
        assert {"quokka7", "dingo"} <= set(listed["host names"]) and "wilhelmina" in listed["user names"]
        assert listed["IP addresses"] == ["10.66.5.4", "10.77.55.44", "10.81.4.7", "10.88.66.33", "172.20.3.9",
                                          "192.168.77.3", "203.0.113.77", "fe80::1c2d:3e4f:5a6b:7c8d"]
        assert "ottoline@bilby.example.org" in listed["e-mail addresses"] and UUID in listed["UUIDs"]
        assert leaks(redact(source)) == []
        left = hindsight_json("info", redact(source))["personal_data"]
        assert not {"IP addresses", "MAC addresses", "e-mail addresses", "serial numbers", "UUIDs"} & set(left)


KEPT = [
    "cuDNN version 9.1.0.70, nvidia-cublas-cu12==12.4.5.8, libcurand.so.10.3.5.147, VBIOS Version : 96.0.74.0.1",
    "plugin.so.1.2.3.4 v2.5.6.7.8 2.1.2.3.4.5.6.7",
    "ii libcudnn9 9.1.0.70-1 Nsight Compute 2025.1.1.0 driver 31.0.15.36 Linux version 5.15.153.1-microsoft",
    "NVRM: Xid (PCI:0000:3b:00): 31, pid=7, name=python3, MMU Fault @ 0x7fd7_90743000 at 10:11:12.131415",
    "Error while creating /dev/shm/nccl-Ab12Cd; see /proc/driver/nvidia/params and /var/log/nvidia-installer.log",
    "/usr/lib/x86_64-linux-gnu/libcuda.so.550.54.15 /usr/local/cuda-12.4/bin/nvcc /tmp/nsight-compute-lock",
    "misc/shmutils.cc:72 NCCL WARN NET/IB at 25 GB/s, N/A, c10::cuda::add, 127.0.0.1 localhost, 2024-01-02-03-04-05",
    "--set-hostname= Set it; host: no route to it; user : TTY=pts/1; nvmlSystemGetConfComputeKeyRotationThresholdInfo",
    "torch/nn/modules/module.py(1501): _call_impl; https://pytorch.org/docs/stable/notes/cuda.html",
    "Partition=a100 JobName=train namespace=kube-system on an A100; 'x' is not in namespace 'at'; partition 2",
]


# Each @ is a name that only this line gives away.
NAMING_LINES = [
    'pod="@/@" namespace=@ container_name=@', '{"pod_name":"@","namespace_name":"@"}', 'pod="@_@(7)"', "Pod: @/@",
    'pods "@" not found in namespace "@"', "Killing pod @/@", "evicting pod @-0", "[pod/@/@] ready",
    "job.batch/@ created", "GET /api/v1/namespaces/@/pods/@/log", "Successfully assigned @/@ to a", "Name:         @",
    "Namespace:    @", "$ kubectl -n @ logs -f @", "@   @   1/1     Running   0     4d", "k8s_@_@_@_7_0",
    f"/var/log/pods/@_@_{UUID}/@/0.log", f"/var/log/containers/@_@_@-{'a1' * 32}.log", "connect to @.@.svc:80",
    "system:serviceaccount:@:@", "lost @-7d9f8c6b5d-x2k4p", "[@-worker-3:1234] Signal", "oom_memcg=/lxc.payload.@/a",
    "0::/machine.slice/machine-@.scope", "export SLURM_JOB_NAME=@", "SLURM_JOB_ACCOUNT=@ SLURM_JOB_PARTITION=@",
    "{'POD_NAMESPACE': '@', 'PBS_JOBNAME': '@'}", "      POD_NAME:  @ (v1:metadata.name)", "JobId=4 JobName=@",
    "   Partition=@ QOS=@", "#SBATCH --job-name=@", "#SBATCH -J @", "#SBATCH -p @", "#PBS -N @", "sbatch -N 2 -J @ a",
    "    Job_Name = @", "Slurm Job_id=4 Name=@ Failed", "Subject: Job 4: <@> in cluster <@> Exited",
    "Job <4>, Job Name <@>, Project <@>, Queue <@>", "   41   @   @   @  R   1:02:03      2 a",
    "41   @   @   @   8  FAILED   1:0", "write to @.@\0example.org", "Author: @ @ <a\0example.org>", "user=@.@",
    "USER=@", "export HOSTNAME=@",
]


def test_jobs_pods_and_people_go_wherever_they_recur(tmp_path, redact):
    rng, names = random.Random(1), []

    def new_name(_):
        names.append("".join(rng.choices("aeiouklmnrst", k=12)))
        return names[-1]
    text = re.sub("@", new_name, "\n".join(NAMING_LINES)).replace("\0", "@")
    (tmp_path / "a.log").write_text(f"{text}\nin prose, {' and '.join(names).title()} stopped\n")
    assert leaks(redact(tmp_path / "a.log"), names) == []
    assert len(events(redact(tmp_path / "a.log"), "LOG")) == len(NAMING_LINES) + 1
    assert names[0] in hindsight_json("info", tmp_path / "a.log")["personal_data"]["job and pod names"]


@pytest.mark.parametrize("line", ["SLURM_JOB_NAME=tall poppy", "export SLURM_JOB_NAME='tall poppy'",
                                  'env: {"SLURM_JOB_NAME": "tall poppy"}', "JobId=4 JobName=tall poppy",
                                  '#SBATCH --job-name="tall poppy"', "JOB_NAME=tall poppy", "  JOB_NAME:  tall poppy"])
def test_a_jobs_name_may_have_spaces(tmp_path, redact, line):
    (tmp_path / "a.log").write_text(line + "\nthen Tall Poppy died\n")
    assert leaks(redact(tmp_path / "a.log"), ["tall", "poppy"]) == []


def test_labels_options_and_a_traces_variables_name_a_job(tmp_path, redact):
    (tmp_path / "output").write_text("galah by Ottoline for bandicoot\n")
    hindsight("record", "-o", tmp_path / "run.hind", "--label", "job=galah", "--label", "owner=ottoline", "--", "sh",
              "-c", "cat output", "--job-name", "bandicoot", cwd=tmp_path)
    words = ["galah", "ottoline", "bandicoot"]
    assert leaks(tmp_path / "run.hind", words) == words and leaks(redact(tmp_path / "run.hind"), words) == []
    variables = {"SLURM_JOB_NAME": "lorikeet", "USER": "zebedee"}
    trace = write_trace(tmp_path / "a.json", [annotation("lorikeet by zebedee", 0, 5)],
                        metadata={"system": {"env": variables}})
    assert leaks(redact(trace), ["lorikeet", "zebedee", "slurm_job_name"]) == [] and settings(trace) == {}


def test_versions_and_system_paths_stay(tmp_path, redact):
    (tmp_path / "a.log").write_text("\n".join(KEPT))
    assert [event["name"] for event in events(redact(tmp_path / "a.log"), "LOG")] == KEPT


def test_pseudonyms_follow_the_key_alone(tmp_path, redact):
    def names(text, **options):
        (tmp_path / "a.log").write_text(text)
        return events(redact(tmp_path / "a.log", **options), "LOG")[-1]["name"].split()
    line = f"host=quokka7 host=quokka7.bilby.org host=quokka70 {UUID} {UUID.upper()} /scratch/emu/a 10.1.2.3"
    first = names(line)
    assert first[0] == first[1] != first[2] and first[3] == first[4] and re.fullmatch(r"[-0-9a-f]{36}", first[3])
    assert names("user=emu\n" + line) == first and names(" ".join(first)) == first
    (tmp_path / "other").write_text("another key that is long enough")
    assert not set(first) & set(names(line, key=tmp_path / "other"))


def test_the_users_own_key_is_made_once_and_kept_private(tmp_path):
    (tmp_path / "a.log").write_text("host=quokka7\n")
    said = [hindsight("convert", "--redact", tmp_path / "a.log", "-o", tmp_path / f"{number}.hind",
                      env={"HOME": str(tmp_path)}).stderr for number in range(2)]
    key = tmp_path / ".config/hindsight/redaction-key"
    assert [str(key) in it for it in said] == [True, False] and stat.S_IMODE(key.stat().st_mode) == 0o600
    assert events(tmp_path / "0.hind", "LOG") == events(tmp_path / "1.hind", "LOG")
    assert not leaks(tmp_path / "0.hind", [key.read_text().strip()])
    assert "too short" in hindsight("convert", "--redact", "--key", tmp_path / "a.log", tmp_path / "a.log", "-o",
                                    tmp_path / "2.hind", status=2).stderr


def test_traces_with_their_names_redacted_apart_still_diff(tmp_path, redact):
    def trace(name, spelling, duration):
        work = [kernel(spelling, 10_000 * at, duration + at % 3) for at in range(200)]
        return write_trace(tmp_path / name, work + [annotation("moonshot phase", 0, 2_000_000)])
    plain = trace("a.json", "_Z10kookaburraPf", 1000), trace("b.json", "kookaburra(float*)", 2000)
    hidden = [redact(path, name=path.name + ".hind", option="--redact-names") for path in plain]
    assert leaks(redact(plain[0]), ["kookaburra", "moonshot"]) == ["kookaburra", "moonshot"]
    assert [leaks(path, ["kookaburra", "moonshot"]) for path in hidden] == [[], []]
    (expected,), (found,) = (hindsight_json("diff", *sides)["kernels"] for sides in (plain, hidden))
    assert found["before"] == found["after"] and found["ratio"] == expected["ratio"] == pytest.approx(2, rel=0.01)
    summary = tmp_path / "a.summary.json"
    hindsight("summarize", plain[0], "-o", summary)
    assert "cannot be redacted" in hindsight("convert", "--redact-names", "--key", tmp_path / "key", summary, "-o",
                                             tmp_path / "never.hind", status=2).stderr


def test_a_recording_loses_its_command_line_and_spool(tmp_path, redact):
    (tmp_path / "moonshot").mkdir()
    hindsight("record", "-o", tmp_path / "run.hind", "--spool", tmp_path / "moonshot", "--", "true",
              "--project=platypus", "--steps", "12", "echidna")
    words = ["moonshot", "platypus", "echidna"]
    assert leaks(tmp_path / "run.hind", words) == words and leaks(redact(tmp_path / "run.hind"), words) == []
    assert facts(redact(tmp_path / "run.hind"))["run"][0]["command"][2:4] == ["--steps", "12"]
    assert settings(redact(tmp_path / "run.hind"))["kernel"] == settings(tmp_path / "run.hind")["kernel"]


@needs_corpus
def test_every_real_log_is_diagnosed_the_same_after_redaction(redact):
    def diagnosis(path):
        return sorted((it["id"], it["severity"]) for it in hindsight_json("report", path)["findings"]
                      if it["id"] != "redacted")
    sources = [path for path in sorted(LOGS.glob("*/*")) if path.suffix != ".md"]
    assert [path.name for path in sources if diagnosis(redact(path)) != diagnosis(path)] == []


def test_a_bundles_pickled_dumps_still_name_the_missing_rank(tmp_path, redact):
    dumps = write_dumps(tmp_path / "moonshot", {0: [collective(2)], 1: [collective(1, "completed")]}, world=2)
    hindsight("bundle", "-o", tmp_path / "box.hind", dumps, env={"HINDSIGHT_SYSTEM_ROOT": str(dumps)})
    assert "missing rank 1 " in problems(redact(tmp_path / "box.hind"))["collective-missing-rank"]
    assert not leaks(redact(tmp_path / "box.hind"), ["moonshot"])
