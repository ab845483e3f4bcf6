#!/usr/bin/env python3
"""Times `hindsight report` on simulated 500 MB system logs beside ripgrep counting eight keywords.

The first run writes the logs into the work folder. Exits with 1 if the target is missed on the ordinary log,
or if the two disagree about the number of Xid lines.
"""

import argparse
import json
import random
import re
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

from against_peers import Timing
from measuring import HINDSIGHT, require

KEYWORDS = ["Xid", "NVRM", "NCCL WARN", "CUDA error", "fallen off", "AER:", "oom-kill", "ECC"]
ORDINARY = [
    "systemd[1]: Started Session {n} of user worker.",
    "kubelet[{n}]: I0305 reconciler.go:{n}] volume attached for pod train-{n} in namespace default",
    "kernel: [{uptime}] IPv6: ADDRCONF(NETDEV_CHANGE): veth{n}: link becomes ready",
    "python[{n}]: step {n} | loss 2.{n} | lr 3.0e-4 | {n} tokens/s | grad norm 0.{n}",
    "python[{n}]: node-a:{n}:{n} [3] NCCL INFO Channel 07/0 : 3[3] -> 4[4] via P2P/CUMEM",
    "sshd[{n}]: Accepted publickey for worker from 192.0.2.7 port {n} ssh2",
]
FAULT = ("kernel: [{uptime}] NVRM: Xid (PCI:0000:3b:00): 13, pid=4242, name=python, Graphics SM Warp Exception on "
         "(GPC 1, TPC 2, SM 0): Out Of Range Address")


def write_log(path: Path, size: int, lines_per_fault: int) -> None:
    generator = random.Random(1)
    unfinished = path.with_suffix(".unfinished")
    with open(unfinished, "w") as log:
        second = 0
        while log.tell() < size:
            second += 1
            prefix = f"{datetime(2024, 3, 5) + timedelta(seconds=second):%b %d %H:%M:%S} node-a "
            forms = [generator.choice(ORDINARY) if generator.randrange(lines_per_fault) else FAULT for _ in range(100)]
            log.writelines(prefix + form.format(n=generator.randrange(99999), uptime=f"{second}.{number:06}") + "\n"
                           for number, form in enumerate(forms))
    unfinished.rename(path)


def race(hindsight: Path, log: Path, rounds: int) -> tuple[Timing, Timing, bool]:
    """Also says whether the report counts the same Xid lines as ripgrep."""
    ours = Timing([hindsight, "report", "--format", "json", log], log.with_suffix(".json"))
    peer = Timing(["rg", "--count", "-F", *(f"-e{word}" for word in KEYWORDS), log], log.with_suffix(".count"))
    for timing in (ours, peer):
        timing.measure_memory()
    for _ in range(rounds):
        ours.run()
        peer.run()
    counted = re.search(r"([\d,]+) lines in", " ".join(json.loads(ours.output.read_text())["findings"][0]["evidence"]))
    return ours, peer, counted is not None and int(counted[1].replace(",", "")) == int(peer.output.read_text())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder with 1 GB free")
    parser.add_argument("--hindsight", type=Path, default=HINDSIGHT)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    require("time", "rg", options.hindsight)
    options.work.mkdir(parents=True, exist_ok=True)
    print(subprocess.run(["rg", "--version"], capture_output=True, text=True, check=True).stdout.split("\n")[0])
    print("| Log | Hindsight | ripgrep | Ratio |\n|-|-|-|-|")
    met = True
    for lines_per_fault, has_target in ((1000, True), (10, False)):
        log = options.work / f"syslog-{options.megabytes}-{lines_per_fault}.log"
        if not log.exists():
            write_log(log, options.megabytes * 10**6, lines_per_fault)
        ours, peer, agree = race(options.hindsight, log, options.rounds)
        ratio = ours.seconds / peer.seconds
        fine = agree and ours.peak_mb < 200 and (ratio <= 2 or not has_target)
        met = met and fine
        print(f"| An Xid in {lines_per_fault:,} lines | {ours} | {peer.seconds:.3f} s | {ratio:.2f}"
              f"{'' if fine else ' MISSED'} |", flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
