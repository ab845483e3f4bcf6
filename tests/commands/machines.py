"""A simulated machine: a tree of system files and a script for the fake NVML."""

from recording import FAKE, record

DRIVER = "550.54.15"
HEALTHY_FILES = {
    "proc/driver/nvidia/version": f"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {DRIVER}  Release Build"
                                  "  (builder@host)  Tue Mar  5 22:15:33 UTC 2024\nGCC version:  gcc version 12.3.0\n",
    "proc/driver/nvidia/params": 'EnableMSI: 1\nRmProfilingAdminOnly: 0\nRmMsg: ""\nTemporaryFilePath: "/var"\n',
    "proc/self/status": "Name:\thindsight\nCapEff:\t0000000000000000\nCpus_allowed_list:\t0-3\n",
    "proc/1/comm": "init\n",
    "proc/sys/kernel/osrelease": "6.8.0-simulated\n",
    "dev/kmsg": "", "dev/nvidiactl": "", "dev/nvidia0": "", "dev/nvidia-uvm": "",
}


def uuid(number):
    return f"{number:08x}-1111-2222-3333-44445555abcd"


def bus(gpu):
    return f"0000:{0x3b + gpu:02x}:00.0"


class Machine:
    def __init__(self, folder, gpus=2):
        self.root, self.script, self.out = folder / "root", folder / "nvml", folder / "run.hind"
        self.kmsg, self.xids, self.call_log = self.root / "dev/kmsg", folder / "nvml.xids", folder / "nvml.calls"
        self.write(HEALTHY_FILES)
        (self.root / "proc/self/ns").mkdir()
        (self.root / "proc/self/ns/pid").symlink_to("pid:[4026531836]")
        self.libraries = [FAKE / "nvml"]
        self.nvml = {"Init_v2": 0, "Count_v2": gpus, "HandleByIndex_v2": 0, "EventSetCreate": 0,
                     "Name": "Simulated GPU", "ClockInfo/*/1": 1410}
        for gpu in range(gpus):
            self.nvml |= {f"UUID/{gpu}": "GPU-" + uuid(gpu), f"PciInfo_v3/{gpu}": "0000" + bus(gpu).upper()}

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def split_gpu_0(self):
        """Turns MIG on, with instances 5 and 6 in the first and third slots."""
        self.nvml |= {"MigMode/0": "1 1", "MigMode/1": "0 1", "MaxMigDeviceCount": 3, "MigDeviceHandleByIndex": 0,
                      "MigDeviceHandleByIndex/0/1": "!6", "GpuInstanceId/100": 5, "GpuInstanceId/102": 6,
                      "UUID/100": "MIG-" + uuid(100), "UUID/102": "MIG-" + uuid(102),
                      "Name/100": "Simulated GPU MIG 3g.40gb", "Name/102": "Simulated GPU MIG 1g.10gb"}

    def env(self):
        self.script.write_text("".join(
            "\t".join(map(str, [key, *(answers if isinstance(answers, list) else [answers])])) + "\n"
            for key, answers in self.nvml.items()))
        self.call_log.write_text("")
        return {"HINDSIGHT_SYSTEM_ROOT": str(self.root), "FAKE_NVML": str(self.script),
                "LD_LIBRARY_PATH": ":".join(map(str, self.libraries))}

    def calls(self, key):
        return self.call_log.read_text().split().count(key)

    def after_rounds(self, rounds):
        """A shell command that waits until GPU 0 has been sampled so many times."""
        return f'until [ "$(grep -c ^ClockInfo/0/1 {self.call_log})" -gt {rounds} ]; do sleep 0.01; done'

    def record(self, script="true", period="10ms", env=None, **options):
        return record(self.out, "sh", "-c", script, flags=["--force", "--telemetry", period],
                      env={**self.env(), **(env or {})}, **options)
