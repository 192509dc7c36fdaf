"""Reading the text files that people type, and writing files that are never seen half done."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from charset_normalizer import from_bytes

from pagegloss.errors import InputError, StorageError

# Bytes do not fit one of these by chance, whereas statistics overlook one Chinese word in an English file.
_TELLING = {"utf_8": "utf-8-sig", "gb2312": "gb18030"}
_ENCODINGS = [*_TELLING, "utf_16", "gb18030", "cp1252"]


def decode_text(data: bytes, name: str) -> str:
    """Line endings are left as they are."""
    # OCR noise looks like a wrong encoding, so no amount of it may rule an encoding out.
    fits = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    names = [encoding for fit in fits for encoding in fit.could_be_from_charset]
    encoding = next((_TELLING[each] for each in _TELLING if each in names), names[0] if names else None)
    if encoding is None or "\0" in (text := data.decode(encoding)):
        raise InputError(f"{name} is not text, or mixes encodings.", "Save it as UTF-8.")
    return text


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), path.name)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error


def for_mupdf(path: Path) -> dict[str, str | bytes]:
    """Arguments for `pymupdf.open`, which can open by name only a file whose name is UTF-8."""
    if os.fsencode(path) == str(path).encode(errors="replace"):
        return {"filename": str(path), "filetype": "pdf"}
    return {"stream": path.read_bytes(), "filetype": "pdf"}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    scratch = path.with_name(f".pagegloss-{os.getpid()}-{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror or error}.",
            "Check that the folder is writable and the disk has room.",
        ) from error


def sweep_scratch(folder: Path) -> None:
    """Delete what `replacing` left here in processes that were killed."""
    for path in folder.glob(".pagegloss-*.part"):
        writer = re.fullmatch(r"\.pagegloss-(\d{1,9})-\w{32}\.part", path.name)
        if writer and not psutil.pid_exists(int(writer[1])):
            with suppress(OSError):
                path.unlink()
