"""One HTML file that holds everything, and is forbidden to load anything else."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from pagegloss.export import wording
from pagegloss.export.images import picture
from pagegloss.export.job import ExportJob, Style
from pagegloss.export.note import Node, parse, plain_text
from pagegloss.export.note_css import NOTE_CSS
from pagegloss.export.to_html import to_html
from pagegloss.files import replacing

_SCREEN_PIXELS = 16
_LONGEST_HEADLINE = 80


def write(job: ExportJob, target: Path) -> list[Path]:
    template, css, script = (
        files(__package__).joinpath(f"reader.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    with job.open() as document, replacing(target) as scratch:
        bookmarks = defaultdict(list)
        for _, title, page in document.get_toc():
            bookmarks[page].append(wording.one_line(title))
        # Streamed, so that memory holds one picture at a time.
        stream = jinja2.Template(template, autoescape=True, trim_blocks=True).stream(
            title=wording.title(job.notes),
            credit=wording.credit(job.notes),
            overview=to_html(parse(job.notes.overview)),
            pages=_pages(job, document, bookmarks),
            style=job.style,
            font_pixels=_SCREEN_PIXELS * job.style.font_size / Style.font_size,
            css=NOTE_CSS + css,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
        stream.dump(str(scratch), "utf-8")
    return []


def _pages(job: ExportJob, document: Any, bookmarks: dict[int, list[str]]) -> Iterator[dict[str, Any]]:
    for note in job.notes.pages:
        page = document[note.page - 1]
        image = picture(page)
        nodes = parse(wording.body(note))
        lines = [line for line in map(wording.one_line, page.get_text().split("\n")) if line]
        yield {
            "number": note.page,
            "headline": _headline(bookmarks[note.page], lines, nodes),
            "image": image,
            "base64": base64.b64encode(image.jpeg).decode(),
            "text": " ".join(lines),
            "remark": wording.remark(note),
            "note": to_html(nodes),
        }


def _headline(bookmarks: list[str], lines: list[str], note: list[Node]) -> str:
    headings = (plain_text(node.children) for node in note if node.kind == "heading")
    candidates = [*bookmarks, *lines, *headings]
    return next((text for text in candidates if sum(map(str.isalpha, text)) > 1), "")[:_LONGEST_HEADLINE]
