"""Flashcards: the schema that holds a model to JSON, and the proof that each quote is on its page."""

import re
from collections.abc import Iterable
from typing import Any

from pagegloss.models.notes import Card
from pagegloss.tasks.checks import supports
from pagegloss.tasks.framing import without_our_remarks
from pagegloss.tasks.json_replies import json_objects, strict_object
from pagegloss.tasks.text import SENTENCE_END, words
from pagegloss.writing_systems import UNSPACED

_FIELDS = ("quote", "question", "answer")  # the quote comes first, so that the card is written from it
_MIN_QUOTE_SCORE = 85
_MOST_QUOTES = 24  # servers limit the size of a schema; a fuller page is quoted freely, and checked
_GAP = re.compile(r"(?:\\?_){3,}|＿{2,}|\[(?:\.\.\.|…)\]")
_ANKI_GAP = re.compile(r"\{\{c\d+::(.+?)\}\}(?!\})")
_MATHS = re.compile(r"[=<>^$±×\u0370-\u03ff\u2190-\u22ff\U0001d400-\U0001d7ff]")
_UNREADABLE = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def schema(page_text: str, most: int, *, saw_image: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {name: {"type": "string"} for name in _FIELDS}
    if 0 < len(quotes := _quotable(page_text)) <= _MOST_QUOTES:
        # The grammar then allows no quote that is not on the page. A figure or a formula has none.
        fields["quote"]["enum"] = [*quotes, ""] if saw_image or _MATHS.search(page_text) else quotes
    card = strict_object(fields)
    return strict_object({"cards": {"type": "array", "items": card, "minItems": 1, "maxItems": most}})


def read_cards(reply: str, page_text: str, *, saw_image: bool) -> tuple[Card, ...]:
    """The whole cards in a reply, even one cut off. A quote is in the page's own words, or empty."""
    cards = []
    for entry in json_objects(reply, _FIELDS):
        fields = [entry.get(name) for name in _FIELDS]
        quote, question, answer = (field.strip() if isinstance(field, str) else "" for field in fields)
        if page_text.strip():
            passage = _on_page(quote, page_text)
            # No text can vouch for a figure, nor for a formula that extraction has scrambled.
            on_formula = _MATHS.search(page_text) and _MATHS.search(f"{quote} {question} {answer}")
            unquoted = not quote and (saw_image or supports(f"{question} {answer}", page_text))
            if not (passage or on_formula or unquoted):
                continue
            quote = "" if _is_debris(passage) else passage
        card = _card(question, answer, quote)
        if card.question and card.answer and words(card.question) != words(card.answer):
            cards.append(card)
    return distinct(cards)


def _card(question: str, answer: str, quote: str) -> Card:
    """A question with one gap makes a cloze card."""
    if len(hidden := _ANKI_GAP.findall(question)) == 1:  # some models know Anki's own way to write it
        question, answer = _ANKI_GAP.sub("____", question), hidden[0]
    if len(around := _GAP.split(question)) != 2:
        return Card(question, answer, quote)
    in_formula = around[0].count("$") % 2
    inside = answer.replace("$", "") if in_formula else answer
    # To Anki, }} ends the gap and :: begins a hint.
    inside = re.sub(r"\}(?=\}|$)", "} ", inside).replace("::", ":\u2060:")
    return Card("[...]".join(around), answer, quote, cloze=f"{{{{c1::{inside}}}}}".join(around))


def distinct(cards: Iterable[Card]) -> tuple[Card, ...]:
    by_question: dict[str, Card] = {}
    for card in cards:
        by_question.setdefault(" ".join(words(card.question)), card)
    return tuple(by_question.values())


def cards_as_markdown(cards: Iterable[Card]) -> str:
    return "\n\n".join(
        f"**{' '.join(card.question.split())}**\n\n{card.answer}"
        + (f"\n\n> {' '.join(card.quote.split())}" if card.quote else "")
        for card in cards
    )


def cards_from_markdown(text: str) -> tuple[Card, ...]:
    """The cards of a note that a user may have edited: a bold line, its answer, then any quote."""
    blocks: list[list[str]] = []
    for line in without_our_remarks(text).splitlines():
        unanswered = blocks and not "".join(blocks[-1][1:]).strip()
        if (bold := re.fullmatch(r"\*\*(.+)\*\*", line.strip())) and not unanswered:
            blocks.append([bold[1].strip()])
        elif blocks:
            blocks[-1].append(line)
    cards = []
    for question, *lines in blocks:
        answer, *quoted = re.split(r"\n> ?", "\n".join(lines).strip())
        if answer.strip():
            cards.append(_card(question, answer.strip(), " ".join(" ".join(quoted).split())))
    return tuple(cards)


def _quotable(page_text: str) -> list[str]:
    """Sentences and bullets. Strict schemas allow no quotation mark or backslash in a choice."""
    pieces = re.split(rf'{SENTENCE_END}|\n(?![a-z])|["\\]', page_text)
    quotes = (" ".join(piece.split()).lstrip("-*•▶►▪●# ") for piece in pieces)
    return list(
        dict.fromkeys(q for q in quotes if len(words(q)) >= 4 and len(q) <= 300 and not _is_debris(q))
    )


def _is_debris(passage: str) -> bool:
    """What extraction leaves of a formula, such as "∂y ∂x = n ∑ i=1", proves nothing to a reader."""
    in_words = sum(map(len, re.findall(rf"[{UNSPACED}]|[^\W\d_\U0001d400-\U0001d7ff]{{3,}}", passage)))
    signs = len(_MATHS.findall(passage))
    return bool(_UNREADABLE.search(passage)) or (signs > 0 and in_words < len("".join(passage.split())) / 2)


def _on_page(quote: str, page_text: str) -> str:
    """The passage that `quote` copies or nearly copies; empty if there is none."""
    from rapidfuzz import fuzz

    quote = " ".join(quote.split())
    if len(words(quote)) < 2:
        return ""
    # One character for one, so that positions hold for the page itself.
    flat = re.sub(r"\s", " ", page_text)
    match = fuzz.partial_ratio_alignment(quote, flat, score_cutoff=_MIN_QUOTE_SCORE)
    if match is None or match.src_end - match.src_start < len(quote) / 2:
        return ""
    start, end = match.dest_start, match.dest_end
    while start and re.fullmatch(r"[A-Za-z0-9]{2}", flat[start - 1 : start + 1]):
        start -= 1
    while re.fullmatch(r"[A-Za-z0-9]{2}", flat[end - 1 : end + 1]):
        end += 1
    return page_text[start:end].strip()
