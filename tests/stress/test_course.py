"""A whole course at once, against a server that fails now and then."""

import random
from collections import Counter

import pytest

from tests.stress.aftermath import assert_exported, assert_no_process_is_left
from tests.support.fake_server import random_faults
from tests.support.jobs import deck, run_cli

LIMIT = 16


@pytest.mark.timeout(1200)
def test_every_page_of_many_files_is_answered_once(server, tmp_path, full):
    files, pages = (200, 50) if full else (20, 5)
    chance = random.Random(0)
    stems = [deck(tmp_path / "course", f"week{number}", pages).stem for number in range(files)]
    server.delay = lambda seen: chance.uniform(0, 0.2)
    server.fault = random_faults(0.05, ["500", "cut", "stream-error"])
    done = run_cli("run", "course", "--out", "notes", "--concurrency", LIMIT, server=server)
    assert done.returncode == 0, done.stderr
    for stem in stems:
        assert_exported(tmp_path / "notes", stem, pages)
    answered = Counter(seen.marker for seen in server.requests if seen.outcome == "answered")
    assert (len(answered), set(answered.values())) == (files * pages, {1})
    assert server.peak <= LIMIT
    assert_no_process_is_left()
