"""Too little memory for the model."""

import os
import resource
import subprocess
from functools import partial

import pytest

from tests.stress.aftermath import assert_no_process_is_left
from tests.support.jobs import command, deck, read_notes

pytestmark = pytest.mark.real


@pytest.fixture
def run_within(small_model, tmp_path):
    def run(megabytes):
        job = command("run", deck(tmp_path, "a", 2), "--model", small_model, "--max-tokens", 8)
        done = subprocess.run(
            [*job, "--format", "json"],
            env=os.environ | {"MALLOC_ARENA_MAX": "1"},  # each arena would take 64 MB of the limit
            capture_output=True,
            encoding="utf-8",
            preexec_fn=partial(resource.setrlimit, resource.RLIMIT_AS, (megabytes * 2**20,) * 2),
        )
        assert "Traceback" not in done.stderr
        assert_no_process_is_left()
        return done

    return run


def test_a_limit_that_free_memory_does_not_show_gets_a_smaller_cache(run_within, tmp_path):
    assert "Memory seems short" in run_within(700).stderr
    assert [bool(page["note"]) for page in read_notes(tmp_path / "a.notes.json")["pages"]] == [True, True]


def test_no_room_for_the_model_names_a_remedy(run_within):
    done = run_within(380)
    assert done.returncode == 1
    assert "fits in memory" in done.stderr or "smaller model" in done.stderr
