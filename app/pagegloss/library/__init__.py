"""Everything that outlives a run: documents, notes, edits and unfinished jobs, in SQLite."""

from pagegloss.library.records import Document, Edition, Hit, SavedJob, digest
from pagegloss.library.store import Library

__all__ = ["Document", "Edition", "Hit", "Library", "SavedJob", "digest"]
