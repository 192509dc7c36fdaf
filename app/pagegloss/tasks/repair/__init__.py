"""Repair of OCR and speech recognition errors."""

from pagegloss.tasks.repair.edits import Repair, apply_edits
from pagegloss.tasks.repair.repairer import repair_request, repair_text

__all__ = ["Repair", "apply_edits", "repair_request", "repair_text"]
