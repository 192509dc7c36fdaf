"""A note beside every page of a PDF, written by a local language model."""
