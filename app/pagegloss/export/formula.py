"""LaTeX to MathML, the one reading of a formula that every format starts from."""

import re
from html import unescape
from itertools import accumulate
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, fromstring

from math_core import LatexError, LatexToMathML

# The converter recurses, and takes the process with it when it runs out of stack.
_MAX_COMMANDS = 400
_MAX_DEPTH = 24
_DEFINITION = re.compile(r"\\([egx]?def|let|(re)?newcommand|providecommand|DeclareMathOperator)(?![a-zA-Z])")

# What models write and the converter does not know.
_MACROS = {
    "argmax": r"\operatorname*{arg\,max}",
    "argmin": r"\operatorname*{arg\,min}",
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
    "mbox": r"\text{#1}",
    "mathds": r"\mathbb{#1}",
    "mathbbm": r"\mathbb{#1}",
    "tag": r"\qquad\text{(#1)}",
    "eqref": r"\text{(#1)}",
}
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # A note's equation numbers would be mistaken for the page's own.
        (r"(\\begin|\\end)\{(?:align|split|eqnarray)\*?\}", r"\1{aligned}"),
        (r"(\\begin|\\end)\{(?:equation|gather|multline)\*?\}", r"\1{gathered}"),
        (r"\\label\{[^{}]*\}", ""),
        (r"(\\text\{[^{}$]*)\$([^$]*)\$", r"\1}\2\\text{"),
    )
]
_TEXT = re.compile(r"\\text(?:[a-z]{2})?\{[^{}]*\}")
_CONVERTER = LatexToMathML(macros=_MACROS, allow_unreliable_rendering=True, fancy_error=False)
_ENTITY = re.compile(r"&(?!lt;|gt;|amp;|quot;)[A-Za-z]+;")
_BREAKS = set("=+−<>≤≥≈⇒⟹→")
# Either would be invisible on a light or a dark page.
_BLACK_OR_WHITE = re.compile(r' style="color:#(?:000000|FFFFFF);"')


def to_mathml(latex: str, display: bool) -> str | None:
    """None if the formula does not convert."""
    if latex.count("\\") > _MAX_COMMANDS or _depth(latex, r"\{|(\})") > _MAX_DEPTH:
        return None
    if _DEFINITION.search(latex):
        return None
    try:
        mathml = _CONVERTER.convert_with_local_state(_as_meant(latex), displaystyle=display)
    except LatexError:
        return None
    if _depth(mathml, r"<[a-z][^>]*(?<!/)>|(</)") > _MAX_DEPTH:
        return None
    # Chromium sets the combining arrow of \vec beside its letter.
    mathml = mathml.replace('"false">\u20d7<', '"false" mathsize="65%">→<')
    return _BLACK_OR_WHITE.sub("", mathml)


def terms(mathml: str) -> list[list[Element]]:
    """The formula's elements, cut before each operator or wide space where a line could break."""
    parts: list[list[Element]] = [[]]
    for child in fromstring(_ENTITY.sub(lambda name: unescape(name[0]), mathml)):
        is_operator = child.tag == "mo" and child.text in _BREAKS and not child.attrib
        if parts[-1] and (is_operator or child.get("width") in ("1em", "2em")):
            parts.append([])
        parts[-1].append(child)
    return parts


def likely_width(mathml: str) -> float:
    """In ems, as if nothing were stacked."""
    symbols = unescape(re.sub(r"<[^>]*>", "", mathml))
    wide = sum(symbol.isupper() or east_asian_width(symbol) == "W" for symbol in symbols)
    gaps = sum(min(float(em), 4) for em in re.findall(r'<mspace width="([0-9.]+)', mathml))
    spaced = len(re.findall(r'<mo(?: lspace="0\.[^>]*)?>', mathml))
    return 0.6 * len(symbols) + 0.35 * wide + 0.8 * spaced + gaps


def literal_percent(latex: str) -> str:
    """Models mean per cent, where LaTeX would drop the rest of the line."""
    return re.sub(r"(\\.)|%", lambda match: match[1] or r"\%", latex)


def _as_meant(latex: str) -> str:
    latex = literal_percent(latex)
    for pattern, replacement in _REWRITES:
        latex = pattern.sub(replacement, latex)
    latex = _TEXT.sub(lambda text: re.sub(r"(?<!\\)[_&#]", r"{\\\g<0>}", text[0]), latex)
    if "\\\\" in latex and not re.search(r"\\begin|\\substack", latex):
        environment = "aligned" if "&" in latex else "gathered"
        return rf"\begin{{{environment}}}{latex}\end{{{environment}}}"
    return latex


def _depth(text: str, opener_or_closer: str) -> int:
    steps = (-1 if closer else 1 for closer in re.findall(opener_or_closer, text))
    return max(accumulate(steps), default=0)
