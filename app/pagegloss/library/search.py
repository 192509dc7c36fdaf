"""Full-text search that also works for scripts written without spaces."""

import re
import unicodedata

_UNSPACED = re.compile("([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff])")
_SNIPPET_CHARACTERS = 160


def searchable(text: str) -> str:
    """Each character of such a script is one token, so that a word of any length matches as a phrase."""
    return _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFKC", text))


def match_expression(query: str) -> str:
    """Every word must begin a word of the page. Quoting keeps FTS5's operators from being read."""
    phrases = (" ".join(re.findall(r"[^\W_]+", searchable(word))) for word in query.split())
    return " ".join(f'"{phrase}"*' for phrase in phrases if phrase)


def snippet(query: str, *texts: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", " ".join(texts)).split())
    found = re.search("|".join(map(re.escape, query.split())), text, re.IGNORECASE)
    start = max(0, found.start() - _SNIPPET_CHARACTERS // 3) if found else 0
    end = start + _SNIPPET_CHARACTERS
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
