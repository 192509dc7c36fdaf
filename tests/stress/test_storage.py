"""Disks that fill up or cannot be written, and a library that is damaged."""

import os
import random
import resource
import subprocess
from functools import partial

import pytest

from tests.stress.aftermath import assert_exported, assert_no_process_is_left, saved_notes, scratch_files
from tests.support.jobs import command, deck, run_cli

PAGES = 40
JOB = ("run", "a.pdf", "--format", "pdf,json,html,md,anki", "--concurrency", 2)


@pytest.mark.parametrize("kilobytes", [1, 100, 500])
def test_a_disk_that_fills_up_stops_the_job_and_loses_nothing(server, tmp_path, kilobytes):
    deck(tmp_path, "a", PAGES)
    done = subprocess.run(
        command(*JOB),
        env=os.environ | server.environment,
        capture_output=True,
        encoding="utf-8",
        preexec_fn=partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1000 * kilobytes,) * 2),
    )
    assert done.returncode in (1, 3)
    assert "the disk has room" in done.stderr
    assert "Traceback" not in done.stderr
    assert_no_process_is_left()
    assert scratch_files(tmp_path) == []
    kept, asked = saved_notes(), len(server.requests)
    assert len(kept) >= asked - 3 * 2
    assert run_cli(*JOB, server=server).returncode == 0
    assert len(server.requests) <= asked + PAGES - len(kept)
    assert_exported(tmp_path, "a", PAGES)


def test_damage_anywhere_in_the_library_gives_a_right_result_or_a_message(server, tmp_path, full):
    deck(tmp_path, "a", PAGES)
    assert run_cli(*JOB[:2], server=server).returncode == 0
    library, chance = tmp_path / "library", random.Random(0)
    sound = {path: path.read_bytes() for path in library.rglob("*") if path.is_file()}
    [copy] = (library / "documents").iterdir()
    for target in [library / "library.sqlite3", copy] * (20 if full else 2):
        for path in library.glob("library.sqlite3*"):
            path.unlink()
        for path, content in sound.items():
            path.write_bytes(content)
        damaged, start = bytearray(sound[target]), chance.randrange(len(sound[target]))
        damaged[start : start + 3000] = chance.choice([chance.randbytes(3000), bytes(3000), b""])
        target.write_bytes(damaged)
        for path in tmp_path.glob("a.notes.*"):
            path.unlink()
        done = run_cli(*JOB[:2], server=server)
        if done.returncode and target != copy:
            assert "is damaged" in done.stderr
        else:
            assert done.returncode == 0, done.stderr
            assert_exported(tmp_path, "a", PAGES)
