"""What to ask of a model, whether its reply can be trusted, and repair that never makes text worse."""

from pagegloss.tasks.flags import Flag
from pagegloss.tasks.glossary import parse_glossary
from pagegloss.tasks.languages import default_language, language_name
from pagegloss.tasks.notes import first_request, write_note
from pagegloss.tasks.overview import write_overview
from pagegloss.tasks.prompts import recipe
from pagegloss.tasks.questions import answer_question
from pagegloss.tasks.repair import Repair, apply_edits, repair_text
from pagegloss.tasks.transcripts import Segment, Transcript

__all__ = [
    "Flag",
    "Repair",
    "Segment",
    "Transcript",
    "answer_question",
    "apply_edits",
    "default_language",
    "first_request",
    "language_name",
    "parse_glossary",
    "recipe",
    "repair_text",
    "write_note",
    "write_overview",
]
