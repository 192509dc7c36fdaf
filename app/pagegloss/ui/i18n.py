"""English and Simplified Chinese. The English text is its own key."""

import re
import tomllib
from contextvars import ContextVar
from functools import cache, lru_cache
from importlib.resources import files

LANGUAGES = {"en": "English", "zh": "简体中文"}

language: ContextVar[str] = ContextVar("language", default="en")

_SENTENCE = re.compile(r".*?(?:[.!?]\s+|\Z)", re.DOTALL)


def speak(locale: str | None) -> None:
    """Set this thread's language from a tag such as zh-CN."""
    language.set("zh" if (locale or "").lower().startswith("zh") else "en")


def t(text: str, /, **values: object) -> str:
    """One of the interface's own texts. The result is plain text, and not yet safe as HTML or Markdown."""
    return (catalogue("interface")[text] if language.get() == "zh" else text).format(**values)


def message(text: object) -> str:
    """An error, flag or notice from the layers below. A sentence with no translation stays in English."""
    return _in_chinese(str(text)) if language.get() == "zh" else str(text)


def duration(seconds: float) -> str:
    if seconds < 90:
        return t("{count} s", count=round(seconds))
    if seconds < 5400:
        return t("{count} min", count=round(seconds / 60))
    return t("{count} h", count=round(seconds / 3600, 1))


@cache
def catalogue(name: str) -> dict[str, str]:
    return tomllib.loads((files(__package__) / "zh" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    """The most specific first. A value never runs over the end of a sentence."""
    patterns = []
    by_length = sorted(catalogue("messages").items(), key=lambda pair: -len(re.sub(r"{\w+}", "", pair[0])))
    for english, chinese in by_length:
        pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>(?:(?!\\. ).){0,300}?)", re.escape(english))
        patterns.append((re.compile(pattern + (r"(?:\s+|$)" if english[-1] in ".?" else "$")), chinese))
    return patterns


@lru_cache(maxsize=512)
def _in_chinese(text: str) -> str:
    pieces = []
    while text:
        for pattern, chinese in _patterns():
            if match := pattern.match(text):
                values = match.groupdict()
                nested = {name: _in_chinese(values[name]) for name in values.keys() & {"why", "language"}}
                pieces.append(chinese.format(**values | nested))
                break
        else:
            match = _SENTENCE.match(text)
            assert match
            pieces.append(match[0])
        text = text[match.end() :]
    return "".join(pieces)
