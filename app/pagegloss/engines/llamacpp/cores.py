"""Fits the number of threads to the cores that other programs leave."""

import sys
import time

import psutil

_WATCH_S = 0.5
_TAKEN = 0.7  # of a core; a lighter neighbour costs less than giving the core up would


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
