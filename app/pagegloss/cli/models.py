"""`pagegloss models`: list, fetch and remove the embedded engine's models."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from pagegloss.errors import UsageError

if TYPE_CHECKING:
    from pagegloss.models import Notice, Notify


@click.group(invoke_without_command=True)
@click.pass_context
def models(context: click.Context) -> None:
    """List, fetch and remove local models."""
    if context.invoked_subcommand:
        return
    from tabulate import tabulate

    from pagegloss.config import Settings
    from pagegloss.engines.catalogue import catalogue, format_size
    from pagegloss.engines.catalogue.choice import unnamed_choice
    from pagegloss.engines.catalogue.store import StoredModel

    settings = Settings()
    rows = []
    for entry, fetched in catalogue(settings):
        stored = StoredModel(settings.pagegloss_models, entry)
        manifest, size = stored.manifest(), stored.size()
        state = format_size(size) if fetched else f"{format_size(size)} so far" if size else "no"
        download = format_size(entry.download_bytes) if entry.download_bytes else ""
        vision = "yes" if (manifest.projector if manifest else entry.vision) else "no"
        rows.append([entry.name, download, state, entry.languages, vision, entry.licence])
    click.echo(tabulate(rows, ["Name", "Download", "Fetched", "Languages", "Vision", "Licence"]))
    chosen = settings.llama_model or unnamed_choice(settings.pagegloss_models).name
    click.echo(f"\nThe embedded engine uses {chosen}. Choose another with --model or LLAMA_MODEL.")
    click.echo(f"Models are kept in {settings.pagegloss_models}")


@models.command()
@click.argument("name", required=False)
def fetch(name: str | None) -> None:
    """Download a model for offline use, or mend a damaged copy.

    NAME is a catalogue name or a hub repository (owner/name, or owner/name:QUANT). Without it,
    the model that LLAMA_MODEL names is fetched, or else the default.
    """
    from pagegloss.config import Settings
    from pagegloss.engines.catalogue import DEFAULT, locate

    settings = Settings(llama_model=name or None)
    with _progress() as notify:
        files = locate(settings.changed(llama_model=settings.llama_model or DEFAULT.name), notify)
    click.echo(f"{files.name} is ready: {files.path}")


@models.command()
@click.argument("name")
def remove(name: str) -> None:
    """Delete a fetched or partly fetched model. Notes that it wrote are kept."""
    from pagegloss.config import Settings
    from pagegloss.engines.catalogue.entries import find_entry, format_size
    from pagegloss.engines.catalogue.store import StoredModel

    stored = StoredModel(Settings().pagegloss_models, find_entry(name))
    if not stored.folder.is_dir():
        raise UsageError(f"{name} has not been fetched.", "`pagegloss models` lists what has.")
    size = stored.size()
    with _progress() as notify:
        stored.remove(notify)
    click.echo(f"Removed {stored.entry.name}, freeing {format_size(size)}.")


@contextmanager
def _progress() -> Iterator["Notify"]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    console = Console(stderr=True, markup=False, highlight=False)
    with Progress(
        BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), console=console, transient=True
    ) as progress:
        task = progress.add_task("", total=None)
        shown = ""

        def notify(notice: "Notice") -> None:
            nonlocal shown
            if notice.text != shown:
                shown = notice.text
                console.print(shown, soft_wrap=True)
                progress.reset(task)
            progress.update(task, completed=notice.done, total=notice.total or None)

        yield notify
