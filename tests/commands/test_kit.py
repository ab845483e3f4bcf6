"""The kit, on targets that have nothing but a C library.

Portable kits are tested too, once `scripts/make-kit --arch x86_64` or `--arch aarch64` has built them.
"""

import os
import platform
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from counter_scripts import needs_counters
from recording import CUPTIS, FAKE, needs_toolkit
from support import BUILD, ROOT, SANITIZED, hindsight_json, run

NOBODY = "65534:65534"
RECORD = ["record", "-o", "/work/run.hind", "--"]
pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer build needs its runtime libraries")


def unpack_kit(folder, *options):
    run(ROOT / "scripts/make-kit", *options, "-o", folder / "kit.tar.gz")
    with tarfile.open(folder / "kit.tar.gz") as archive:
        archive.extractall(folder)
    return folder / "hindsight-kit"


def portable_sysroot(arch):
    sysroot = ROOT / f"build-portable/{arch}/toolchain/{arch}-conda-linux-gnu/sysroot"
    if not sysroot.exists():
        pytest.skip(f"no portable build: run scripts/make-kit --arch {arch}")
    return sysroot


def copy_into(root, source, place):
    target = root / str(place).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


@pytest.fixture(params=["this glibc", "glibc 2.28"])
def bare_root(request, tmp_path):
    """A root folder with the kit, a C library and one writable folder."""
    if subprocess.run(["unshare", "--net", "--mount", "chroot", "/", "true"], capture_output=True).returncode != 0:
        pytest.skip("making a chroot and a network namespace needs root")
    if request.param == "this glibc":
        kit = unpack_kit(tmp_path, "--from", BUILD)
        for library in re.findall(r"(/\S+) \(", run("ldd", kit / "bin/hindsight-collect").stdout):
            assert re.match(r"(ld-|libc\.|libm\.)", Path(library).name)
            copy_into(tmp_path, library, library)
    else:
        sysroot = portable_sysroot(platform.machine())
        unpack_kit(tmp_path, "--portable")
        for pattern in ("ld-linux*", "lib[cm].so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"):
            for library in (sysroot / "lib64").glob(pattern):
                copy_into(tmp_path, library, library.relative_to(sysroot))
    for folder in ("work", "proc"):
        (tmp_path / folder).mkdir()
    (tmp_path / "work").chmod(0o777)
    tmp_path.chmod(0o755)
    return tmp_path


def expect_sample_was_recorded(capture):
    report = hindsight_json("report", capture)
    assert report["complete"]
    assert {row["name"]: row["count"] for row in report["ranges"]}["step"] == 40


@pytest.mark.parametrize("mount", ["mount -t proc proc proc", "true"], ids=["with /proc", "without /proc"])
def test_records_offline_as_nobody_without_a_socket_call(bare_root, mount):
    def confined(*arguments, status=0):
        trace = bare_root / "calls.txt"
        result = run("unshare", "--net", "--mount", "sh", "-c", mount + ' && exec "$@"', "sh",
                     "strace", "-f", "-qq", "-e", "trace=%network,execve", "-e", "signal=none", "-o", trace,
                     "chroot", "--userspec", NOBODY, "--groups", "", ".", "/hindsight-kit/bin/hindsight", *arguments,
                     cwd=bare_root, env={"PATH": os.environ["PATH"] + ":/usr/sbin"}, status=status)
        # chroot itself may look the user up, before it starts the kit.
        ours = trace.read_text().split('execve("/hindsight-kit/bin/hindsight"')[1]
        assert set(re.findall(r"^\d+ +(\w+)\(", ours, re.MULTILINE)) <= {"execve"}
        return result

    confined(*RECORD, "/hindsight-kit/samples/nvtx-pipeline")
    expect_sample_was_recorded(bare_root / "work/run.hind")
    assert [(path.name, path.stat().st_uid) for path in (bare_root / "work").iterdir()] == [("run.hind", 65534)]
    assert "driver" in confined("doctor", status=1).stdout


@pytest.mark.skipif(not shutil.which("qemu-aarch64"), reason="qemu-user is not installed")
def test_aarch64_kit_records_under_emulation(tmp_path):
    emulator = [shutil.which("qemu-aarch64"), "-L", portable_sysroot("aarch64")]
    kit = unpack_kit(tmp_path, "--arch", "aarch64")
    run(*emulator, kit / "bin/hindsight", "record", "-o", tmp_path / "run.hind", "--", *emulator,
        kit / "samples/nvtx-pipeline")
    expect_sample_was_recorded(tmp_path / "run.hind")
    assert hindsight_json("report", tmp_path / "run.hind")["environment"]["architecture"] == "aarch64"


@needs_toolkit
def test_a_packed_cupti_is_the_one_used(tmp_path):
    real = re.search(r"(/\S+libcupti\S+) \(", run("ldd", CUPTIS[0]).stdout)[1]
    kit = unpack_kit(tmp_path, "--from", BUILD, "--cupti", real)
    run(kit / "bin/hindsight", "record", "-o", tmp_path / "run.hind", "--", FAKE / "scripted-cuda", input="",
        env={"LD_LIBRARY_PATH": str(FAKE)})
    # The real CUPTI cannot start on the fake driver, and the finding names the file that was tried.
    assert str(kit / "lib") in str(hindsight_json("report", tmp_path / "run.hind")["findings"])
    if needs_counters.args[0]:
        return
    listed = run(shutil.which("strace"), "-fz", "-e", "trace=openat", kit / "bin/hindsight", "counters", "--chips",
                 env={})
    assert "GH100" in listed.stdout
    opened = {Path(name) for name in re.findall(r'"(\S+/libnvperf_\w+\.so)"', listed.stderr)}
    assert len(opened) == 2 and all(kit in path.parents for path in opened)


def test_other_files_are_not_packed_as_cupti(tmp_path):
    result = run(ROOT / "scripts/make-kit", "--from", BUILD, "--cupti", "/bin/sh", "-o", tmp_path / "kit", status=2)
    assert "not a CUPTI library" in result.stderr and not (tmp_path / "kit").exists()
