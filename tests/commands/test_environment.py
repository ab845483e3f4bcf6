"""The environment record, from simulated machines and from a real driver's files."""

import gzip
import re

import pytest

from machines import DRIVER, Machine, bus, uuid
from recording import record
from support import CORPUS, facts, settings


def settings_of(machine):
    machine.record()
    return settings(machine.out)


def test_the_host_is_described(tmp_path):
    machine = Machine(tmp_path)
    cpu = "sys/devices/system/cpu/"
    machine.write({
        "etc/os-release": 'NAME="Simulated"\nPRETTY_NAME="Simulated Linux 9"\n',
        "proc/cmdline": "root=UUID=12 ip=10.0.0.7 iommu=pt nosmt pci=realloc pci=noaer nvidia-drm.modeset=1 -- tsc=x\n",
        "proc/cpuinfo": "".join(f"processor\t: {n}\nmodel\t\t: 8\nmodel name\t: Simulated CPU\nmicrocode\t: 0x2b\n\n"
                                for n in range(3)),
        "proc/meminfo": "MemTotal:       2048 kB\nMemFree: 5 kB\nSwapTotal:  0 kB\nHugePages_Total:    16\n",
        "proc/modules": "nvidia_uvm 1 0\nnvidia_peermem 1 0\next4 1 1\nnvidia 5 2 nvidia_uvm\n",
        "proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/memory.max": "1000000\n",
        "sys/fs/cgroup/job/step/memory.max": "max\n", "sys/fs/cgroup/job/step/cpu.max": "250000 100000\n",
        "sys/fs/cgroup/job/cpu.max": "max 100000\n", "proc/sys/kernel/numa_balancing": "1\n",
        cpu + "cpufreq/policy0/scaling_governor": "powersave\n", cpu + "smt/control": "off\n",
        cpu + "cpufreq/policy1/scaling_governor": "performance\n", cpu + "intel_pstate/no_turbo": "1\n",
        cpu + "cpufreq/policy2/scaling_governor": "powersave\n", ".dockerenv": "",
        "sys/kernel/mm/transparent_hugepage/enabled": "always [madvise] never\n",
        "sys/devices/system/node/node2/cpulist": "0-2\n", "sys/devices/system/node/node10/cpulist": "\n",
        "sys/devices/system/node/online": "2,10\n"})
    found = {key: value for key, value in settings_of(machine).items()
             if not key.startswith(("gpu.", "env.", "cuda", "record", "architecture", "system_root"))}
    assert found == {
        "driver_version": DRIVER, "driver.flavour": "open", "driver.modules": "nvidia nvidia_peermem",
        "driver.parameter.EnableMSI": "1", "driver.parameter.RmProfilingAdminOnly": "0",
        "driver.parameter.TemporaryFilePath": "/var", "os": "Simulated Linux 9", "kernel": "6.8.0-simulated",
        "kernel.parameter.iommu": "pt", "kernel.parameter.nosmt": "set", "kernel.parameter.pci": "realloc noaer",
        "kernel.parameter.nvidia-drm.modeset": "1", "cpu": "Simulated CPU", "cpu_cores": "3", "cpu.microcode": "0x2b",
        "cpu.allowed": "0-3", "cpu.smt": "off", "cpu.governor": "performance, powersave", "cpu.boost": "off",
        "cpu.limit_percent": "250", "memory.total_bytes": "2097152", "memory.swap_bytes": "0",
        "memory.huge_pages": "16", "memory.limit_bytes": "1000000", "memory.transparent_huge_pages": "madvise",
        "numa.nodes": "2", "numa.cpus": "2: 0-2; 10: none", "numa.balancing": "1", "container": "docker"}


def test_version_1_control_groups_and_arm_processors(tmp_path):
    machine = Machine(tmp_path)
    machine.write({
        "proc/self/cgroup": "5:cpu,cpuacct:/a\n4:memory:/a\n1:name=systemd:/b\n",
        "sys/fs/cgroup/cpu/a/cpu.cfs_quota_us": "50000\n", "sys/fs/cgroup/cpu/a/cpu.cfs_period_us": "100000\n",
        "sys/fs/cgroup/memory/a/memory.limit_in_bytes": "9223372036854771712\n",
        "proc/cpuinfo": "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd4f\n"})
    found = settings_of(machine)
    assert (found["cpu.limit_percent"], found["cpu"]) == ("50", "Arm implementer 0x41 part 0xd4f")
    assert "memory.limit_bytes" not in found


def test_gpus_that_agree_share_a_value_and_the_odd_one_stands_out(tmp_path):
    machine = Machine(tmp_path, gpus=4)
    machine.nvml |= {
        "VbiosVersion": "96.00.74.00.01", "GspFirmwareVersion": DRIVER, "InforomImageVersion": "G520.0200.00.05",
        "EnforcedPowerLimit": 700_000, "EnforcedPowerLimit/2": 350_000, "PowerManagementDefaultLimit": 700_000,
        "MaxClockInfo/*/1": 1980, "MaxClockInfo/*/2": 2619, "ApplicationsClock/*/1": 1755, "EccMode": "1 0",
        "ApplicationsClock/*/2": 1593, "TemperatureThreshold/*/1": 89, "PersistenceMode": 1, "ComputeMode": 3,
        "MigMode": "0 1", "VirtualizationMode": 1, "DisplayActive/0": 0, "MaxPcieLinkGeneration": 5,
        "MaxPcieLinkWidth": 16, "CudaComputeCapability": "9 0", "MemoryInfo": "85520809984 5",
        "TopologyCommonAncestor": 50, "TopologyCommonAncestor/2/3": 10, "TopologyCommonAncestor/1/2": 40}
    for gpu, link in (0, 0), (0, 3), (1, 0), (1, 3):
        machine.nvml |= {f"NvLinkState/{gpu}/{link}": 1, f"NvLinkState/{gpu}/1": 0,
                         f"NvLinkRemotePciInfo_v2/{gpu}/{link}": "0000" + bus(1 - gpu).upper()}
    for gpu in range(4):
        machine.write({f"sys/bus/pci/devices/{bus(gpu)}/numa_node": f"{gpu // 2}\n"})
    assert {key[4:]: value for key, value in settings_of(machine).items() if key.startswith("gpu.")} == {
        "count": "4", "name": "Simulated GPU", "vbios": "96.00.74.00.01", "gsp_firmware": DRIVER,
        "inforom": "G520.0200.00.05", "power_limit_w": "0-1: 700; 2: 350; 3: 700", "default_power_limit_w": "700",
        "max_sm_clock_mhz": "1980", "max_memory_clock_mhz": "2619", "application_sm_clock_mhz": "1755",
        "application_memory_clock_mhz": "1593", "slowdown_temperature_c": "89", "ecc": "on", "persistence": "on",
        "compute_mode": "exclusive process", "mig": "off", "virtualisation": "pass-through", "display": "0: off",
        "pcie_max_generation": "5", "pcie_max_width": "16", "compute_capability": "9.0",
        "memory_bytes": "85520809984", "numa_node": "0-1: 0; 2-3: 1", "nvlinks": "0-1: 2",
        "pci_bus": "; ".join(f"{gpu}: {bus(gpu)}" for gpu in range(4)),
        "paths_from_0": "1: NV2; 2-3: SYS", "paths_from_1": "2: NODE; 3: SYS", "paths_from_2": "3: PIX"}


def test_a_link_that_is_down_narrows_the_path_through_the_switches(tmp_path):
    machine = Machine(tmp_path, gpus=3)
    machine.nvml |= {f"NvLinkState/*/{link}": 1 for link in range(18)}
    machine.nvml |= {"NvLinkRemoteDeviceType": 2, "NvLinkState/2/7": 0}
    found = settings_of(machine)
    assert (found["gpu.nvlinks"], found["gpu.paths_from_0"]) == ("0-1: 18; 2: 17", "1: NV18; 2: NV17")


def test_without_nvml_the_kernel_module_describes_the_gpus(tmp_path):
    machine = Machine(tmp_path)
    machine.nvml["Init_v2"] = "!18"
    machine.write({f"proc/driver/nvidia/gpus/{bus(0)}/information":
                   f"Model: \t\t Simulated A\nGPU UUID: \t GPU-{uuid(7)}\nVideo BIOS: \t ??.??.??.??.??\n"
                   f"GPU Firmware: \t {DRIVER}\n"})
    assert {key: value for key, value in settings_of(machine).items() if key.startswith("gpu.")} == {
        "gpu.count": "1", "gpu.name": "Simulated A", "gpu.pci_bus": bus(0), "gpu.gsp_firmware": DRIVER}
    assert facts(machine.out)["device"][0]["uuid"] == [uuid(7)]


def test_a_real_driver_s_files(tmp_path):
    report = CORPUS.parent / "logs/bug-report/580-xid56-shortened.log.gz"
    if not report.exists():
        pytest.skip("the log corpus is absent")
    files = dict(re.findall(r"^\*\*\* /(proc/driver/nvidia/\w+)\n\*\*\* ls.*\n((?:.+\n)+)",
                            gzip.decompress(report.read_bytes()).decode(errors="replace"), re.M))
    machine = Machine(tmp_path)
    machine.write(files)
    found = settings_of(machine)
    assert (found["driver_version"], found["driver.flavour"]) == ("580.173.02", "proprietary")
    expected = dict(re.findall(r'^(\w+): "?([^"\n]+)"?$', files["proc/driver/nvidia/params"], re.M))
    assert len(expected) == 36 and expected == {
        key.split(".")[2]: value for key, value in found.items() if key.startswith("driver.parameter.")}


def test_two_runs_on_this_machine_have_the_same_settings(tmp_path):
    for name in "ab":
        record(tmp_path / name, "true")
    assert settings(tmp_path / "a") == settings(tmp_path / "b") and "memory.total_bytes" in settings(tmp_path / "a")
