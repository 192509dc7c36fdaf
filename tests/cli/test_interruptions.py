"""However a run ends, no finished note is lost and no process is left behind."""

import random
import signal
from collections import Counter

import psutil
import pytest

from tests.support.jobs import deck, read_notes, run_cli, start_cli

LIMIT = 3
ARGUMENTS = ("--format", "json", "--concurrency", LIMIT)


def assert_gone(server, processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    server.wait_until(lambda: not any(map(alive, processes)), timeout=20)


def assert_complete(path, pages):
    notes = read_notes(path)["pages"]
    assert [note["note"].split()[3] for note in notes] == [f"MARKa_{n}" for n in range(1, pages + 1)]


@pytest.mark.parametrize(("how", "exit_code"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_only_the_pages_in_flight_are_asked_again(server, tmp_path, how, exit_code):
    path = deck(tmp_path, "a", 12)
    server.hold(after=5)
    with start_cli("run", path, *ARGUMENTS, server=server) as running:
        server.wait_until(lambda: len(server.requests) == 5 + LIMIT)
        children = psutil.Process(running.pid).children(recursive=True)
        running.send_signal(getattr(signal, how))
        assert running.wait(60) == exit_code
        assert_gone(server, children)
        assert "Traceback" not in running.stderr.read()
    server.release()
    assert run_cli("run", path, *ARGUMENTS, server=server).returncode == 0
    assert_complete(tmp_path / "a.notes.json", 12)
    twice = {
        marker for marker, count in Counter(seen.marker for seen in server.requests).items() if count > 1
    }
    assert twice == {seen.marker for seen in server.requests[5 : 5 + LIMIT]}


def test_kills_of_the_app_and_its_workers_at_random_moments(server, tmp_path):
    chance, path, kills = random.Random(0), deck(tmp_path, "a", 120), 3
    server.delay = lambda seen: chance.uniform(0, 0.04)

    def after_a_few_requests():
        target = len(server.requests) + chance.randint(1, 12)
        server.wait_until(lambda: len(server.requests) >= target)

    for _ in range(kills):
        with start_cli("run", path, *ARGUMENTS, server=server) as running:
            after_a_few_requests()
            children = psutil.Process(running.pid).children(recursive=True)
            max(children, key=lambda child: child.memory_info().rss).kill()
            after_a_few_requests()
            children += psutil.Process(running.pid).children(recursive=True)
            running.kill()
        assert_gone(server, children)
    assert run_cli("run", path, *ARGUMENTS, server=server).returncode == 0
    assert_complete(tmp_path / "a.notes.json", 120)
    assert len(server.requests) <= 120 + kills * LIMIT
