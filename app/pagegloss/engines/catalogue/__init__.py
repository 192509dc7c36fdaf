"""Which model to run, and getting it onto the disk. Importing this loads nothing heavy."""

from pagegloss.engines.catalogue.model_files import ModelFiles

__all__ = ["ModelFiles"]
