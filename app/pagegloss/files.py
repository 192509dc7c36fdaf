"""Reading the text files that people type, and writing files that are never seen half done."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from pagegloss.errors import InputError, StorageError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030", "cp1252"]


def decode_text(data: bytes, name: str) -> str:
    """Line endings are left as they are."""
    # OCR noise looks like a wrong encoding, so no amount of it may rule an encoding out.
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(f"{name} is not text in a known encoding.", "Save it as UTF-8.")
    return str(match)


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), path.name)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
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
