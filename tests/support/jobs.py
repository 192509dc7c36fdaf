"""Decks whose pages can be told apart at the server, and ways to run pagegloss on them."""

import json
import os
import random
import subprocess
import sys

import pytest

from tests.support.fake_server import FakeServer
from tests.support.pdfs import make_pdf

WORDS = ["river", "engine", "garden", "theory", "market", "signal", "planet", "method", "window", "forest"]


def page_text(marker):
    words = random.Random(marker).sample(WORDS, 6)
    return (
        "The {} and the {} both affect the {}.\nThis is why the {} of {} follows the {} and the {}.".format(
            *words[:4], marker, *words[4:]
        )
    )


def deck(folder, name="deck", pages=3, **arguments):
    """Page 3 of deck "a" holds the word MARKa_3."""
    texts = [page_text(f"MARK{name}_{number}") for number in range(1, pages + 1)]
    return make_pdf(folder / f"{name}.pdf", texts, **arguments)


def assert_notes_on_their_pages(result):
    for file in result.files:
        assert file.pages, file.error
        for page in file.pages:
            assert page.status == "done", page
            assert f"MARK{file.path.stem}_{page.page} " in page.note


def command(*arguments):
    return [sys.executable, "-m", "pagegloss", *map(str, arguments)]


def run_cli(*arguments, server=None, **variables):
    environment = os.environ | (server.environment if server else {}) | variables
    done = subprocess.run(
        command(*arguments), env=environment, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def start_cli(*arguments, server=None, **variables):
    environment = os.environ | (server.environment if server else {}) | variables
    return subprocess.Popen(
        command(*arguments),
        env=environment,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        stdin=subprocess.DEVNULL,
    )


def read_notes(path):
    return json.loads(path.read_text(encoding="utf-8"))


@pytest.fixture
def server():
    with FakeServer() as running:
        yield running
