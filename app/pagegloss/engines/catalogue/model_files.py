"""A model on disk, and the fingerprint that ties results to its weights."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ModelFiles:
    name: str  # shown to users, and recorded with each result
    path: Path
    projector: Path | None
    identity: str  # the same wherever the files are moved; differs when the weights do
