"""Runs `irvet test`, and watches what its own processes and the target's take."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

IRVET = Path(sys.executable).with_name("irvet")


@dataclass
class Campaign:
    summary: dict[str, Any] = field(default_factory=dict)
    # CPU seconds by process, as last seen.
    own_cpu: dict[int, float] = field(default_factory=dict)
    target_cpu: dict[int, float] = field(default_factory=dict)
    # Seconds since the start, and the resident megabytes of irvet's own processes.
    memory: list[tuple[float, float]] = field(default_factory=list)

    def look_at(self, root: psutil.Process, seconds: float) -> None:
        megabytes = 0.0
        for process in [root, *root.children(recursive=True)]:
            is_own = process.name() == IRVET.name
            (self.own_cpu if is_own else self.target_cpu)[process.pid] = sum(process.cpu_times()[:2])
            megabytes += process.memory_info().rss / 1e6 if is_own else 0
        self.memory.append((seconds, megabytes))

    @property
    def cpu_seconds(self) -> float:
        return sum(self.own_cpu.values()) + sum(self.target_cpu.values())

    @property
    def cpu_rate(self) -> float:
        return float(self.summary["cases"] / self.cpu_seconds)

    @property
    def wall_rate(self) -> float:
        return float(self.summary["cases"] / self.summary["seconds"])

    def peak_megabytes(self, until: float) -> float:
        return max(megabytes for seconds, megabytes in self.memory if seconds <= until)


def run_campaign(passes: str, flags: str) -> Campaign:
    campaign, start = Campaign(), time.monotonic()
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile() as summary:
        command = [str(IRVET), "test", passes, "--seed", "1", "--json", "--out", out, *flags.split()]
        with subprocess.Popen(command, stdout=summary, stderr=subprocess.DEVNULL) as run:
            while run.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    campaign.look_at(psutil.Process(run.pid), time.monotonic() - start)
                time.sleep(0.1)
        summary.seek(0)
        campaign.summary = json.load(summary)
    return campaign
