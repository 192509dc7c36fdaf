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
    written, done = "", 0
    for start, end, styles, in_code in emphasis if tags else _in_markdown(text, emphasis):
        written, words, done = written + text[done:start], text[start:end], end
        # There an asterisk would be taken for part of the text, or of the mark before it.
        literal = in_code or "*" in written[-1:] + text[start : end + 1]
        for style in styles if tags or not literal else ():
            sign = "" if literal else _ASTERISKS.get(style)
            words = f"{sign}{words}{sign}" if sign else f"<{style}>{words}</{style}>"
        written += words
    return written + text[done:]


def _in_markdown(text: str, emphasis: Iterable[Emphasis]) -> list[Emphasis]:
    """Neighbours that now look alike become one."""
    found: list[Emphasis] = []
    for each in emphasis:
        styles = ("italic",) if each.styles == ("italic",) else ("bold",)
        gap = text[found[-1].end : each.start] if found else None
        if gap == "" or (gap == " " and found[-1].styles == styles):
            found[-1] = found[-1]._replace(end=each.end)
        else:
            found.append(each._replace(styles=styles))
    return found
