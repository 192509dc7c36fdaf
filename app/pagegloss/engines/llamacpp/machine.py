"""The cores and memory that the engine may use."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")
_WATCH_S = 0.5
_TAKEN = 0.7  # of a core; a lighter neighbour costs less than giving the core up would


def usable_cores() -> int:
    """Physical cores that this process may use. Each step waits for its slowest thread."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if sys.platform == "darwin":
        with suppress(ValueError):  # Intel Macs have one kind of core
            limits.append(int(subprocess.getoutput("/usr/sbin/sysctl -n hw.perflevel0.physicalcpu")))
    else:
        limits.append(len(psutil.Process().cpu_affinity()))
    with suppress(OSError, ValueError):  # no container, or no quota
        quota, period = (_CGROUP / "cpu.max").read_text().split()
        limits.append(max(1, int(quota) // int(period)))
    return min(limits)


def free_memory() -> int:
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no container, or no limit
        used = dict(line.split() for line in (_CGROUP / "memory.stat").read_text().splitlines())
        free = min(free, int((_CGROUP / "memory.max").read_text()) - int(used["anon"]))
    return int(free)


def threads_beside(busy_cores: float, cpus: int, most: int) -> int:
    """A thread that shares its core stalls all the others. Half are kept, so that a hog cannot starve us."""
    return max((most + 1) // 2, min(most, int(cpus - busy_cores + _TAKEN)))


class CoreWatch:
    """Leaves cores to OCR, a browser or anything else for as long as they are busy."""

    def __init__(self, most: int) -> None:
        self._most = self._threads = most
        everything = range(len(psutil.cpu_percent(percpu=True)))
        self._cpus = set(everything if sys.platform == "darwin" else psutil.Process().cpu_affinity())
        self._at, self._own_s = time.perf_counter(), time.process_time()

    def threads(self) -> int:
        now = time.perf_counter()
        if now - self._at >= _WATCH_S:
            own_s = time.process_time()
            loads = psutil.cpu_percent(percpu=True)  # since the last call
            busy = sum(load for cpu, load in enumerate(loads) if cpu in self._cpus) / 100
            others = busy - (own_s - self._own_s) / (now - self._at)
            self._threads = threads_beside(others, len(self._cpus), self._most)
            self._at, self._own_s = now, own_s
        return self._threads
