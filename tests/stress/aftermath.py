"""What must hold after a run, however it ended."""

import os
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pymupdf

from pagegloss.library import Library
from tests.support.jobs import read_notes


def processes_left():
    """Found by the library in their environment, since an orphan has no parent to find it by."""
    left = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            ours = process.environ().get("PAGEGLOSS_HOME") == os.environ["PAGEGLOSS_HOME"]
            if ours and process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                left.append(process.cmdline())
    return left


def assert_no_process_is_left():
    deadline = time.monotonic() + 20
    while (left := processes_left()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert left == []


def saved_notes():
    """The text of each finished note, by file name and page."""
    library = Library(Path(os.environ["PAGEGLOSS_HOME"]))
    return {
        (document.name, page): note.note
        for document in library.documents()
        for edition in library.editions(document.id)
        for page, note in library.notes(edition).items()
        if note.note
    }


def assert_exported(folder, stem, pages):
    """Page n of the deck is on page n of both exports, with its own note."""
    notes = read_notes(folder / f"{stem}.notes.json")["pages"]
    assert [note["note"].split()[3] for note in notes] == [f"MARK{stem}_{n}" for n in range(1, pages + 1)]
    with pymupdf.open(folder / f"{stem}.notes.pdf") as document:
        found = [page.get_text().count(f"MARK{stem}_{page.number + 1} ") for page in document]
    assert len(found) == pages
    assert all(found)


def scratch_files(folder):
    return list(folder.rglob("*.part"))
