"""`diff` of bundles, bug reports and logs. The machines are simulated."""

import gzip

import pytest

from machines import DRIVER, HEALTHY_FILES
from support import hindsight, hindsight_json
from test_bundle import XID, Box
from test_state import link, query

VERSION = "proc/driver/nvidia/version"


@pytest.fixture
def boxes(tmp_path):
    for name in ("dev", "test"):
        (tmp_path / name).mkdir()
    pair = Box(tmp_path / "dev"), Box(tmp_path / "test")
    for box in pair:
        box.write({"dev/kmsg": "6,1,0,-;Linux version 6.8.0\n", "proc/meminfo": "MemTotal: 65000000 kB\n"})
        box.program("dpkg-query", "echo 'ii  libnccl2 2.20.5'")
    return pair


def test_readings_that_always_vary_are_no_difference(boxes):
    dev, test = boxes
    test.nvml["ClockInfo/*/1"] = 210
    test.write({"proc/meminfo": "MemTotal: 65000128 kB\n"})
    for box, generation in ((dev, 4), (test, 1)):
        (box.programs / "answer").write_text(query(link(16, generation), link(16)))
        box.program("nvidia-smi", f'[ "$1" = -q ] && cat {box.programs}/answer; exit 0')
        box.bundle()
    diff = hindsight_json("diff", dev.out, test.out)
    assert diff.items() >= {"verdict": "equivalent", "provisional": False, "delta_ns": None, "environment": [],
                            "problems": [], "causes": [], "kernels": []}.items()
    assert not [it for it in hindsight_json("report", dev.out)["findings"] if it["severity"] != "info"]


def test_it_works_on_the_dev_box_but_not_on_the_test_machine(boxes, tmp_path):
    dev, test = boxes
    test.write({VERSION: HEALTHY_FILES[VERSION].replace(DRIVER, "535.183.01"), "sys/class/dmi/id/bios_version": "F9",
                "dev/kmsg": f"6,1,0,-;Linux version 6.8.0\n4,2,9000000,-;{XID}\n"})
    test.program("dpkg-query", "echo 'ii  libnccl2 2.18.1'; echo 'rc  cuda-11-8 11.8.0'")
    dev.nvml["TotalEccErrors/1/1"] = 3
    dev.bundle()
    test.bundle(env={"CUDA_VISIBLE_DEVICES": "1"})
    (tmp_path / "key").write_text("a key that is long enough")
    for box in boxes:
        hindsight("convert", "--redact", "--key", tmp_path / "key", box.out, "-o", box.out.with_name("redacted.hind"))
        hindsight("unpack", box.out, "-o", box.out.with_name("files"))
    for name in ("box.hind", "redacted.hind", "files"):
        diff = hindsight_json("diff", dev.out.with_name(name), test.out.with_name(name))
        assert diff["verdict"] == "regressed"
        assert [(it["change"], it["id"]) for it in diff["problems"] if not it["id"].startswith("doctor")] == [
            ("new", "xid-79"), ("gone", "ecc-uncorrected")]
        assert [(it["key"], it["before"], it["after"]) for it in diff["environment"]] == [
            ("driver_version", DRIVER, "535.183.01"), ("env.CUDA_VISIBLE_DEVICES", None, "1"),
            ("package.libnccl2", "2.20.5", "2.18.1"), ("board.bios", None, "F9")]
    hindsight("diff", "--max-slowdown", "5%", dev.out, test.out, status=3)


def test_a_bug_report_is_compared_with_a_bundle_on_what_both_show(boxes, tmp_path):
    dev = boxes[0]
    dev.bundle()
    sections = ["Start of NVIDIA bug report log file.\n\nuname: Linux box 6.5.0-simulated #1 SMP x86_64 GNU/Linux",
                f"*** /{VERSION}\n{HEALTHY_FILES[VERSION]}",
                "*** /proc/driver/nvidia/params\n" + HEALTHY_FILES["proc/driver/nvidia/params"].replace("y: 0", "y: 1"),
                "*** /proc/driver/nvidia/./gpus/0000:3b:00.0/information\nModel: \t Simulated GPU\n"
                "Bus Location: \t 0000:3b:00.0", "End of NVIDIA bug report log file."]
    (tmp_path / "report.log").write_text("".join(f"{'_' * 44}\n\n{section}\n\n" for section in sections))
    diff = hindsight_json("diff", dev.out, tmp_path / "report.log")
    assert [it["key"] for it in diff["environment"] if it["key"] != "architecture"] == [
        "gpu.count", "driver.parameter.RmProfilingAdminOnly", "kernel", "gpu.pci_bus"]
    assert "package.libnccl2" in [it["key"] for it in diff["one_sided"]]
    assert diff["verdict"] == "inconclusive" and diff["provisional"] and "kernel" in " ".join(diff["reasons"])


def test_a_problem_is_not_gone_just_because_its_log_is(tmp_path):
    (tmp_path / "sick").write_text(f"[    1.000000] {XID}\n")
    (tmp_path / "well").write_text("[    0.000000] Linux version 6.8.0\n")
    (tmp_path / "other").write_text(query({}))
    assert hindsight_json("diff", tmp_path / "sick", tmp_path / "well")["verdict"] == "improved"
    assert hindsight_json("diff", tmp_path / "sick", tmp_path / "other")["verdict"] == "not-comparable"


def test_a_log_that_is_cut_short_is_warned_of_once(tmp_path):
    lines = "".join(f"[{at:5}.000000] usb 1-{at}: new device\n" for at in range(3000))
    (tmp_path / "whole").write_text(lines)
    (tmp_path / "cut").write_bytes(gzip.compress(lines.encode())[:-2000])
    assert hindsight("diff", tmp_path / "whole", tmp_path / "cut").stderr.count("is cut short") == 1
