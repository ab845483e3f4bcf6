#!/usr/bin/env python3
"""What telemetry adds to a capture and to the launcher, on simulated GPUs whose readings are random.

Usage: telemetry_cost.py BUILD_FOLDER [SECONDS]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NOISY = {"ClockInfo/*/1": (1700, 1980), "FieldValues/*/186": (300_000, 700_000), "TemperatureV": (60, 75),
         "FieldValues/*/82": (60, 62), "CurrentClocksThrottleReasons": (0, 4), "PcieThroughput": (0, 20_000_000)}
STEADY = {"Init_v2": 0, "HandleByIndex_v2": 0, "ClockInfo/*/2": 2619, "PerformanceState": 0, "TotalEccErrors": 0,
          "EnforcedPowerLimit": 700_000, "CurrPcieLinkGeneration": 5, "CurrPcieLinkWidth": 16, "PcieReplayCounter": 0}


def nvml_script(gpus: int, seconds: int) -> str:
    draw = random.Random(1).randint
    calls = range(2 * gpus * (seconds + 2))
    answers = {key: [str(draw(*limits)) for _ in calls] for key, limits in NOISY.items()}
    answers |= {key: [str(value)] for key, value in {**STEADY, "Count_v2": gpus}.items()}
    answers["UtilizationRates"] = [f"{draw(80, 100)} {draw(20, 60)}" for _ in calls]
    answers["MemoryInfo_v2"] = [f"{80 << 30} {draw(30_000, 30_010) << 21}" for _ in calls]
    answers["TotalEnergyConsumption"] = [str(call * 60_000 + draw(0, 50_000)) for call in calls]
    return "".join("\t".join([key, *values]) + "\n" for key, values in answers.items())


def launcher_cpu_ns(pid: int) -> int:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def main(build: Path, seconds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        runs = []
        for gpus, period in (8, "off"), (1, "1s"), (8, "1s"), (8, "10s"):
            capture = Path(folder, f"{gpus}-{period}.hind")
            capture.with_suffix(".nvml").write_text(nvml_script(gpus, seconds))
            env = {**os.environ, "FAKE_NVML": str(capture.with_suffix(".nvml")),
                   "LD_LIBRARY_PATH": str(build / "tests/fake/nvml")}
            command = [str(build / "bin/hindsight-collect"), "record", "-o", str(capture), "--telemetry", period]
            launcher = subprocess.Popen([*command, "--", "sleep", str(seconds + 4)], env=env, stderr=subprocess.DEVNULL)
            runs.append((gpus, period, capture, launcher))
        time.sleep(2)
        before = [(capture.stat().st_size, launcher_cpu_ns(launcher.pid)) for *_, capture, launcher in runs]
        time.sleep(seconds)
        for (gpus, period, capture, launcher), (size, cpu) in zip(runs, before):
            daily_bytes = (capture.stat().st_size - size) / seconds * 86400
            print(f"{gpus} GPUs, --telemetry {period}: {daily_bytes / 1e6:.0f} MB a day, "
                  f"{(launcher_cpu_ns(launcher.pid) - cpu) / seconds / 1e7:.2f}% of a core")
        for *_, launcher in runs:
            launcher.wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if len(sys.argv) > 2 else 60)
