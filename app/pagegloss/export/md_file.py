"""Markdown, with a folder of page images beside it."""

import re
from contextlib import suppress
from pathlib import Path

from pagegloss.export import wording
from pagegloss.export.job import ExportJob
from pagegloss.export.note import parse
from pagegloss.export.to_markdown import escape, to_markdown
from pagegloss.files import replacing


def write(job: ExportJob, target: Path) -> list[Path]:
    notes = job.notes
    folder = target.with_suffix(".pages")
    # An image's name says which PDF it shows, so one that exists need not be drawn again.
    images = {note.page: folder / f"{note.page:03}-{job.digest[:8]}.jpg" for note in notes.pages}
    _draw(job, {page: path for page, path in images.items() if not path.exists()})

    blocks = [f"# {escape(wording.title(notes))}", f"{escape(wording.credit(notes))}."]
    if notes.overview:
        blocks += ["## Overview", to_markdown(parse(notes.overview))]
    for note in notes.pages:
        address = _address(f"{folder.name}/{images[note.page].name}")
        blocks += [f"## Page {note.page}", f"![Page {note.page}]({address})"]
        if remark := wording.remark(note):
            blocks.append(f"> **{remark.label}:** {escape(remark.text)}")
        blocks.append(to_markdown(parse(wording.body(note))))
    with replacing(target) as scratch:
        scratch.write_bytes(("\n\n".join(filter(None, blocks)) + "\n").encode())
    _remove_stale_images(folder, set(images.values()))
    return list(images.values())


def _draw(job: ExportJob, images: dict[int, Path]) -> None:
    if not images:
        return
    from pagegloss.export.images import picture

    with job.open() as document:
        for page, path in images.items():
            with replacing(path) as scratch:
                scratch.write_bytes(picture(document[page - 1]).jpeg)


def _remove_stale_images(folder: Path, in_use: set[Path]) -> None:
    for path in set(folder.glob("*.jpg")) - in_use:
        if re.fullmatch(r"[0-9]{3,}-[0-9a-f]{8}", path.stem):
            # One that a viewer holds open can wait for the next export.
            with suppress(OSError):
                path.unlink()


def _address(path: str) -> str:
    """Percent-encoded, except for letters of any script."""
    return re.sub(r"[^\w./-]", lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), path)
