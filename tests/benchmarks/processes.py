"""The processor time and memory of processes that the benchmark started."""

import os
import platform
import re
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.servers import wait_until
from worker.settings import usable_cores


def processor():
    """The cores in use, their name, and the instructions that the graphs' speed turns on."""
    facts = dict(re.findall(r"(?m)^(model name|flags)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    flags = facts.get("flags", "").split()
    vectors = [flag for flag in ("avx2", "avx_vnni", "avx512f", "avx512_vnni", "amx_int8") if flag in flags]
    return f"{usable_cores()} cores of {facts.get('model name', platform.machine())} ({', '.join(vectors)})"


def tree_seconds(pid):
    """Of a process and its descendants, those that have ended included."""
    total = 0.0
    for process in _tree(pid):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def tree_megabytes(pid):
    """Now, with the pages that they share counted once."""
    return sum(process.memory_full_info().pss for process in _tree(pid)) >> 20


def forget_peaks(pid):
    for process in _tree(pid):
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")


def peak_megabytes(pid):
    """The most that any one of them has had resident."""
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in _tree(pid))
    return max(int(peak) for status in statuses for peak in re.findall(r"VmHWM:\s*(\d+)", status)) >> 10


def wait_until_idle(pid):
    def idle():
        before = tree_seconds(pid)
        time.sleep(0.5)
        return tree_seconds(pid) - before < 0.04

    wait_until(idle, 600, what="the worker to fall idle")


@contextmanager
def on_cores(count):
    """All that is started meanwhile is confined too: workers, servers and copying threads."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _tree(pid):
    parent = psutil.Process(pid)
    return parent, *parent.children(recursive=True)
