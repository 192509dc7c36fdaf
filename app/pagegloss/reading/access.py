"""Checking a file and showing its pages, and the one way into the modules that need PyMuPDF."""

import importlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pagegloss.errors import InputError, WorkerError
from pagegloss.workers import run_in_worker

MAX_FILE_BYTES = 2 * 2**30
MAX_PAGES = 20_000
PAGE_TIMEOUT_S = 30
_OPEN_TIMEOUT_S = 120


@dataclass(frozen=True)
class PdfInfo:
    page_count: int
    title: str  # "" if the file gives none
    needs_password: bool


@dataclass(frozen=True)
class Source:
    """One version of one file. Workers keep it open under this key."""

    path: Path
    name: str
    password: str | None = field(repr=False)
    size: int
    stamp: tuple[int, int]

    @classmethod
    def of(cls, path: Path, name: str, password: str | None) -> "Source":
        try:
            with path.open("rb") as file:
                stat = os.fstat(file.fileno())
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror}.", "Check the path.") from error
        return cls(path.absolute(), name, password, stat.st_size, (stat.st_mtime_ns, stat.st_ino))


async def in_worker(target: str, *args: Any, lane: str = "read", timeout_s: float = PAGE_TIMEOUT_S) -> Any:
    """Run "module.function" of this package, named so that this process need not import it."""
    return await run_in_worker(_call, target, *args, timeout_s=timeout_s, lane=lane)


def _call(target: str, *args: Any) -> Any:
    module, function = target.split(".")
    return getattr(importlib.import_module(f"{__package__}.{module}"), function)(*args)


async def inspect_pdf(path: Path, name: str, password: str | None) -> PdfInfo:
    """Raises InputError, or PasswordError, about `name` if the file cannot be used."""
    source = Source.of(path, name, password)
    if source.size == 0:
        raise InputError(f"{name} is empty.", "Download or export it again.")
    if source.size > MAX_FILE_BYTES:
        raise InputError(f"{name} is larger than {MAX_FILE_BYTES // 2**30} GB.", "Split it into parts.")
    try:
        info: PdfInfo = await in_worker("document.inspect", source, timeout_s=_OPEN_TIMEOUT_S)
    except WorkerError as error:
        raise InputError(f"Cannot open {name}. {error}", "Download or export it again.") from error
    return info


async def render_page(path: Path, number: int, *, width: int, password: str | None) -> bytes:
    """A PNG or JPEG of the page, `width` pixels wide unless that would make it huge."""
    source = Source.of(path, path.name, password)
    image: bytes = await in_worker("pictures.for_screen", source, number, width, lane="view")
    return image
