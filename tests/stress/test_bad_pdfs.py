"""Truncated and oversized PDFs beside a sound one. Workers cap the time and memory of each page."""

import random
import zlib

import pymupdf
import pytest

from pagegloss.reading import MAX_FILE_BYTES, MAX_PAGES
from tests.stress.aftermath import assert_exported, assert_no_process_is_left
from tests.support.jobs import deck, read_notes, run_cli
from tests.support.pdfs import make_placed


def test_a_truncated_file_is_whole_or_refused(server, tmp_path, full):
    whole, chance = deck(tmp_path / "course", "a", 8).read_bytes(), random.Random(0)
    cuts = chance.sample(range(len(whole)), 200 if full else 12)
    for cut in cuts:
        (tmp_path / "course" / f"cut{cut}.pdf").write_bytes(whole[:cut])
    done = run_cli("run", "course", server=server)
    assert done.returncode == 3
    assert_exported(tmp_path, "a", 8)
    for cut in cuts:
        if f"Error: cut{cut}.pdf " not in done.stderr:
            assert (
                read_notes(tmp_path / f"cut{cut}.notes.json")["pages"]
                == (read_notes(tmp_path / "a.notes.json")["pages"])
            )


def too_many_bytes(path, full):
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)


def too_many_pages(path, full):
    pages = range(3, MAX_PAGES + 4)
    kids = " ".join(f"{number} 0 R" for number in pages)
    objects = ["/Type/Catalog/Pages 2 0 R", f"/Type/Pages/Count {len(pages)}/Kids[{kids}]"]
    objects += ["/Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]"] * len(pages)
    body = "".join(f"{number} 0 obj<<{each}>>endobj\n" for number, each in enumerate(objects, 1))
    path.write_text(f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF\n")


def with_content(path, pieces):
    """One page with a line of text, followed by these drawing commands."""
    document = pymupdf.open(make_placed(path, [[(50, 100, "The MARKbad_1 page has much on it.", 20)]]))
    xref, packer = document[0].get_contents()[0], zlib.compressobj()
    packed = b"".join(map(packer.compress, [document.xref_stream(xref), *pieces])) + packer.flush()
    document.update_stream(xref, packed, compress=False)
    document.xref_set_key(xref, "Filter", "/FlateDecode")
    document.saveIncr()


def swelling_stream(path, full):
    with_content(path, [b" " * 2**20] * (1000 if full else 100))


def endless_drawing(path, full):
    with_content(path, [b"9 9 m 700 500 l S\n" * 1000] * (3000 if full else 10))


def endless_text(path, full):
    line = b"BT /helv 1 Tf %d %d Td (word) Tj ET\n"
    with_content(path, [line % (n % 700, n // 700) for n in range(300_000 if full else 1000)])


def vast_page(path, full):
    make_placed(path, [[(500, 1000, "The MARKbad_1 page is a mile wide.", 200)]], (4_000_000, 4_000_000))


@pytest.mark.parametrize(
    "make", [too_many_bytes, too_many_pages, swelling_stream, endless_drawing, endless_text, vast_page]
)
def test_an_oversized_file_gets_a_note_or_a_remedy_and_harms_no_other(server, tmp_path, make, full):
    make(tmp_path / "bad.pdf", full)
    done = run_cli("run", "bad.pdf", deck(tmp_path, "a", 2), server=server)
    print(done.stderr)
    assert_exported(tmp_path, "a", 2)
    if done.returncode:
        assert done.returncode == 3
        assert any(remedy in done.stderr for remedy in ("Split it", "--pages", "try another format"))
    else:
        assert read_notes(tmp_path / "bad.notes.json")["pages"][0]["note"]
    assert_no_process_is_left()
