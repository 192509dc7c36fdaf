"""`pagegloss read`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from pagegloss.cli import shared
from pagegloss.models.pages import MARGIN_REASONS, PageContent, Reading


@click.command()
@click.argument("pdf", type=click.Path(path_type=Path, dir_okay=False))
@shared.task_option
@shared.reading_options
@shared.model_option
@click.option(
    "--images", type=click.Path(path_type=Path), metavar="DIR", help="Save the images that would be sent."
)
@click.option("--left-out", is_flag=True, help="Print the text that is left out, and not only how much.")
def read(
    pdf: Path,
    pages: str | None,
    password: str | None,
    model: str | None,
    images: Path | None,
    left_out: bool,
    **arguments: Any,
) -> None:
    """Show what the model is sent for each page, without asking it."""
    from pagegloss.api import find_sources, job_options
    from pagegloss.api.files import read_pages
    from pagegloss.cli.display import printable
    from pagegloss.config import Settings
    from pagegloss.files import replacing

    options = job_options(**arguments)
    [source], _ = find_sources(pdf, password)
    planned = read_pages(Settings().with_model(model), shared.with_password(source), options, pages)
    last = None
    for plan, reading in planned:
        page, number = plan.page, plan.page.number
        unsent = (
            f"merged into page {page.merged_into}" if page.merged_into else page.error or page.blank * "blank"
        )
        click.secho(printable(f"--- page {number}: {unsent or f'read as {page.read_as}'}"), bold=True)
        remarks = [] if unsent else list(_sent_beside(page, last))
        if not unsent:
            click.echo(printable(plan.text))
            last = page
        if plan.verdict and not unsent:
            remarks.append(f"no request: this is a {page.role} slide")
        if reading and not page.merged_into:
            remarks += _not_sent(page, reading, in_full=left_out)
        for remark in remarks:
            click.secho(printable(f"[{' '.join(remark.split())}]"), dim=True)
        if images and page.image:
            tiles = {f"-tile-{index}": image for index, (_, image) in enumerate(page.tiles, 1)}
            for part, image in (tiles or {"": page.image}).items():
                suffix = "png" if image.startswith(b"\x89PNG") else "jpg"
                with replacing(images / f"page-{number}{part}.{suffix}") as scratch:
                    scratch.write_bytes(image)


def _sent_beside(page: PageContent, last: PageContent | None) -> Iterator[str]:
    """What is the same for every page, or has just been printed, is not printed again."""
    if around := page.surroundings:
        parts = {
            "document": "" if last else around.title,
            "outline": "" if last else "; ".join(around.outline),
            "section": around.section,
            "previous page": "" if last and around.previous.strip("…") in last.text else around.previous,
        }
        yield from (f"{name}: {text}" for name, text in parts.items() if text)
    if page.tiles:
        yield f"sent in {len(page.tiles)} tiles, because the print is too small for one image"
    if page.speaker_notes:
        yield f"speaker notes: {page.speaker_notes}"


def _not_sent(page: PageContent, reading: Reading, *, in_full: bool) -> Iterator[str]:
    from pagegloss.api import why_left_out

    by_reason: dict[str, list[str]] = {}
    for part in reading.left_out:
        if not (page.margins and part.reason in MARGIN_REASONS):
            by_reason.setdefault(why_left_out(part.reason), []).append(part.text)
    if in_full:
        for reason, texts in by_reason.items():
            yield f"left out, {reason}: {'; '.join(texts)}" if any(texts) else f"left out: {reason}"
    elif by_reason:
        counts = ((reason, len(" ".join(texts).split())) for reason, texts in by_reason.items())
        yield "left out: " + ", ".join(
            f"{reason} ({count} word{'s' * (count != 1)})" if count else reason for reason, count in counts
        )
    if page.unseen_figure:
        yield "not sent: a figure, a mark or part of a formula, which only an image would show"
    if page.unsure_layout:
        yield "not sure: which words share a row or a column, which only an image would show"
    if page.unread_writing:
        yield "not sent: writing that could not be read"
