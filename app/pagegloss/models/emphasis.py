"""Words that stand out from the rest of their page, and the marks by which a model is told so."""

from collections.abc import Iterable
from typing import NamedTuple

COLOURS = ("red", "orange", "brown", "yellow", "green", "cyan", "blue", "purple", "pink", "grey", "black")
# None is an HTML tag, so one that turns up in a note was copied from its prompt.
STYLES = ("bold", "italic", "underline", *COLOURS, *(f"{colour}-highlight" for colour in COLOURS))
_ASTERISKS = {"bold": "**", "italic": "*"}


class Emphasis(NamedTuple):
    """A stretch of a text, within one line and one table cell."""

    start: int
    end: int
    styles: tuple[str, ...]  # of STYLES
    in_code: bool = False


def within(emphasis: Iterable[Emphasis], start: int, end: int) -> tuple[Emphasis, ...]:
    """For the slice of the text from `start` to `end`. A negative start adds that much before it."""
    return tuple(
        each._replace(start=max(each.start, start) - start, end=min(each.end, end) - start)
        for each in emphasis
        if start < each.end and each.start < end
    )


def marked(text: str, emphasis: Iterable[Emphasis], *, tags: bool = True) -> str:
    """In Markdown, with tags for what Markdown cannot say. Without `tags`, those words are bold."""
    parts, done = [], 0
    for start, end, styles, in_code in emphasis:
        words = text[start:end]
        # There an asterisk would be taken for part of the text.
        literal = in_code or "*" in text[max(0, start - 1) : end + 1]
        if not tags:
            styles = () if literal else ("italic",) if styles == ("italic",) else ("bold",)
        for style in styles:
            sign = "" if literal else _ASTERISKS.get(style)
            words = f"{sign}{words}{sign}" if sign else f"<{style}>{words}</{style}>"
        parts += [text[done:start], words]
        done = end
    return "".join(parts) + text[done:]
