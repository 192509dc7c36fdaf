"""Signs from fonts of symbols, which seldom say what they show."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pagegloss.reading.fonts import SYMBOL_FONT
from pagegloss.reading.fragments import Fragment
from pagegloss.reading.page import UNKNOWN

# No font of symbols means these as letters.
_MISNAMED = f"[À-ÖØ-öø-ÿ§¨¸{UNKNOWN}]"
_PICTURE_FONT = re.compile(r"(?i)dingbat|w(ing|eb)ding")
# Of the fonts that are named for symbols, only these mean what their ASCII codes say.
_LETTERED_FONT = re.compile(r"(?i)math|segoe|apple|noto|awesome|emoji|^(open|mn|fd|standard)?sym")


def settle(line: Sequence[Fragment], following: Sequence[Fragment] = ()) -> bool:
    """An unknown sign that opens a line is a bullet, and any other becomes □. Says whether there is one."""
    lost = False
    for fragment in line:
        if fragment.parts:
            lost |= UNKNOWN in fragment.text
            fragment.text = fragment.text.replace(UNKNOWN, "□")
        elif unknown := _unknown(fragment):
            if (
                fragment is line[0]
                and len(fragment.text) == 1
                and _is_bullet(fragment, [*line[1:], *following])
            ):
                fragment.text = "•"
                continue
            lost = True
            for match in reversed(unknown):
                fragment.respell(*match.span(), "□")
    return lost


def _unknown(fragment: Fragment) -> list[re.Match[str]]:
    signs = _unknown_signs(fragment.font) or (UNKNOWN if fragment.maths else "")
    return list(re.finditer(signs, fragment.text)) if signs else []


@lru_cache(maxsize=1024)
def _unknown_signs(font: str) -> str:
    if _PICTURE_FONT.search(font):
        return f"[!-ÿ{UNKNOWN}]"
    if SYMBOL_FONT.search(font):
        return _MISNAMED + ("" if _LETTERED_FONT.search(font) else "|[!-~]")
    return ""


def _is_bullet(sign: Fragment, after: Sequence[Fragment]) -> bool:
    """A bullet stands a little before its text."""
    return any(
        0.15 < (text.x0 - sign.x1) / text.size < 5 and abs(text.baseline - sign.baseline) < 0.5 * text.size
        for text in after[:1]
    )
