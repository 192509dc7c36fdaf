"""Which model to run, and getting it onto the disk. Importing this loads nothing heavy."""

from pagegloss.engines.catalogue.choice import catalogue, locate, pending_download
from pagegloss.engines.catalogue.entries import DEFAULT, Entry, format_size
from pagegloss.engines.catalogue.model_files import ModelFiles

__all__ = ["DEFAULT", "Entry", "ModelFiles", "catalogue", "format_size", "locate", "pending_download"]
