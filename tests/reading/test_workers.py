import asyncio
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from pagegloss import workers
from pagegloss.errors import InputError, WorkerError
from pagegloss.files import read_text
from pagegloss.workers import run_in_worker, shutdown_workers


def call(function, *args, timeout_s=60, lane="test"):
    return run_in_worker(function, *args, timeout_s=timeout_s, lane=lane)


async def appears(path):
    while not path.exists():
        await asyncio.sleep(0.02)


def hang_after_touching(path):
    """A closure travels by value, so the worker need not import this module."""

    def hang():
        path.touch()
        time.sleep(600)

    return hang


@pytest.mark.parametrize(
    ("function", "args", "timeout_s", "message"),
    [
        (os._exit, (3,), 60, "crashed"),
        (time.sleep, (600,), 0.5, "more than 0.5 s"),
        (int, ("x",), 60, "ValueError"),
    ],
)
async def test_a_bad_call_fails_alone(function, args, timeout_s, message):
    before, bad, after = await asyncio.gather(
        call(abs, -1), call(function, *args, timeout_s=timeout_s), call(abs, -2), return_exceptions=True
    )
    assert (before, after) == (1, 2)
    assert isinstance(bad, WorkerError)
    assert message in str(bad)


async def test_a_call_outlives_one_crash(tmp_path):
    def crash_once():
        if not (tmp_path / "crashed").exists():
            (tmp_path / "crashed").touch()
            os._exit(3)
        return "done"

    assert await call(crash_once) == "done"


async def test_our_errors_come_through_as_themselves(tmp_path):
    with pytest.raises(InputError) as caught:
        await call(read_text, tmp_path / "missing.txt")
    assert caught.value.remedy == "Check the path."


async def test_memory_is_capped(monkeypatch):
    monkeypatch.setattr(workers, "MEMORY_LIMIT_BYTES", 150 * 2**20)
    with pytest.raises(WorkerError, match="memory"):
        await call(lambda: (b"x" * 200 * 2**20, time.sleep(600)))


async def test_a_busy_lane_delays_no_other_and_is_free_again_after_cancelling(tmp_path):
    stuck = asyncio.create_task(call(hang_after_touching(tmp_path / "started"), timeout_s=600))
    await appears(tmp_path / "started")
    assert await call(abs, -1, lane="read") == 1
    stuck.cancel()
    assert await call(abs, -2) == 2


async def test_shutdown_ends_running_calls_and_later_calls_start_afresh(tmp_path):
    pid = await call(os.getpid)
    calls = [asyncio.create_task(call(hang_after_touching(tmp_path / "started"))) for _ in range(2)]
    await appears(tmp_path / "started")
    shutdown_workers()
    assert not psutil.pid_exists(pid)
    assert [type(error) for error in await asyncio.gather(*calls, return_exceptions=True)] == [
        WorkerError
    ] * 2
    assert await call(abs, -1) == 1


async def test_an_idle_worker_exits_and_comes_back(monkeypatch):
    monkeypatch.setattr(workers, "_IDLE_S", 0.2)
    pid = await call(os.getpid, lane="idle")
    while psutil.pid_exists(pid):
        await asyncio.sleep(0.05)
    assert await call(os.getpid, lane="idle") != pid


async def test_relative_paths_follow_the_caller(tmp_path):
    assert await call(os.getcwd) == str(tmp_path)


async def test_workers_ignore_ctrl_c_and_print_nothing(capfd):
    assert await call(signal.getsignal, signal.SIGINT, lane="quiet") == signal.SIG_IGN
    await call(os.write, 2, b"noise", lane="quiet")
    assert capfd.readouterr() == ("", "")


def test_a_worker_that_hangs_dies_with_a_killed_script_that_has_no_main_guard(tmp_path):
    # On Linux the hang also holds the GIL, as one inside MuPDF does.
    hang = "ctypes.PyDLL(None).sleep" if sys.platform == "linux" else "time.sleep"
    script = tmp_path / "script.py"
    script.write_text(
        "import asyncio, ctypes, os, pathlib, time\n"
        "from pagegloss.workers import run_in_worker\n"
        "print(asyncio.run(run_in_worker(os.getpid, timeout_s=60)), flush=True)\n"
        f"asyncio.run(run_in_worker(lambda: (pathlib.Path('hung').touch(), {hang}(600)), timeout_s=600))\n"
    )
    with subprocess.Popen(
        [sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        asyncio.run(appears(tmp_path / "hung"))
        parent.kill()
    while alive(worker):
        time.sleep(0.05)
    assert not alive(worker)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
