"""Writes the companion PDF, unless the file that is there was made from exactly the same things."""

import hashlib
import re
from pathlib import Path

from pagegloss.export.job import ExportJob

_ID = re.compile(rb"/ID\s*\[\s*<(\w+)>\s*<(\w+)>")


def write(job: ExportJob, target: Path) -> list[Path]:
    fingerprint = _fingerprint(job)
    if not _has_id(target, fingerprint):
        from pagegloss.export.companion import write_companion

        write_companion(job, target, fingerprint)
    return []


def _fingerprint(job: ExportJob) -> str:
    digest = hashlib.sha256(repr((job.digest, job.notes, job.style)).encode())
    for source in sorted(Path(__file__).parent.glob("*.*")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:32].upper()


def _has_id(pdf: Path, fingerprint: str) -> bool:
    """A program that changes a PDF gives it a new second ID, in the last trailer."""
    try:
        data = pdf.read_bytes()
    except OSError:
        return False
    found = _ID.match(data, data.rfind(b"/ID"))
    is_whole = data.count(b"%%EOF", found.end()) == 1 if found else False
    return is_whole and found is not None and found.groups() == (fingerprint.encode(),) * 2
