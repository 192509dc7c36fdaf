"""MathML as Typst maths.

A note's characters only ever reach Typst as escapes and string literals, so a formula cannot run
code, and the PDF shows the same formulas as the HTML.
"""

import re
import unicodedata
from collections.abc import Sequence
from xml.etree.ElementTree import Element

_INVISIBLE = "\u2061\u2062\u2063\u2064"
_FENCES = set("()[]{}|‖⟨⟩⌊⌋⌈⌉⟦⟧/\\\u2063")
_BIG_OPERATORS = set("∑∏∐⋀⋁⋂⋃⨀⨁⨂⨄⨆")
_SPACING_ACCENTS = "`´ˆ^˜~¯˘˙¨˚ˇ→←↔"
_COMBINING = "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u20d7\u20d6\u20e1"
_ACCENTS = str.maketrans(_SPACING_ACCENTS, _COMBINING)
_SPANNERS = {"⏞": "overbrace", "⏟": "underbrace", "⎴": "overbracket", "⎵": "underbracket"}
_LINES = "\u0332\u0305‾_"
_SCRIPTS = {"msub": "b", "msup": "t", "msubsup": "bt", "munder": "b", "mover": "t", "munderover": "bt"}
_LENGTH = re.compile(r"(-?[0-9]*\.?[0-9]+)r?em")
_MAX_SPACE_EM = 4


def string(text: str) -> str:
    """A Typst string literal."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def to_typst_math(elements: Sequence[Element] | Element) -> str:
    return "".join(map(_convert, elements)) or '""'


def _argument(element: Element) -> str:
    return _convert(element) or '""'


def _convert(element: Element) -> str:
    match element.tag:
        case "mi" | "mn" | "mtext":
            return _letters(element)
        case "mo":
            return _operator(element)
        case "mspace":
            return _space(element.get("width") or element.get("style", ""))
        case tag if tag in _SCRIPTS:
            return _scripted(element)
        case "mmultiscripts":
            base, *scripts = element
            split = next((i for i, s in enumerate(scripts) if s.tag == "mprescripts"), len(scripts))
            corners = [*zip(("br", "tr"), scripts[:split], strict=False)]
            corners += zip(("bl", "tl"), scripts[split + 1 :], strict=False)
            return f"attach({_argument(base)}{''.join(f',{at}:{_argument(s)}' for at, s in corners)})"
        case "mfrac":
            above, below = map(_argument, element)
            if element.get("linethickness") == "0":
                return _sized(element, f"vec(delim:#none,{above},{below})")
            return _sized(element, f"frac({above},{below})")
        case "msqrt":
            return f"sqrt({to_typst_math(element)})"
        case "mroot":
            return f"root({_argument(element[1])},{_argument(element[0])})"
        case "mtable":
            return _table(element)
        case "mphantom":
            return f"std.hide({to_typst_math(element)})"
        case "menclose":
            return f"{'boxed' if element.get('notation') == 'box' else 'cancel'}({to_typst_math(element)})"
    return _group(element)


def _symbol(character: str) -> str:
    return f"\\u{{{ord(character):x}}}"


def _letters(element: Element) -> str:
    text = "".join(element.itertext()).replace("\ufe00", "")
    if element.tag == "mi" and len(text) == 1 and not element.get("mathvariant"):
        return _symbol(text)
    if element.tag != "mtext":
        return f"upright({string(text)})"
    face = {"b": "bold", "i": "italic", "em": "italic"}.get(element[0].tag if len(element) else "")
    return f"{face or 'upright'}({string(text)})"


def _operator(element: Element) -> str:
    text = element.text or ""
    if text in _INVISIBLE:
        return _space(element.get("lspace", "")) + _space(element.get("rspace", ""))
    if len(text) > 1:
        return f'class("relation",{string(text)})'
    symbol = _symbol(text)
    if size := _LENGTH.fullmatch(element.get("minsize", "")):
        return f"lr({symbol},size:#{size[1]}em)"
    if element.get("stretchy") == "true" and text in _FENCES:
        return f"mid({symbol})"
    unspaced = element.get("lspace") == element.get("rspace") == "0" and text not in _BIG_OPERATORS
    if unspaced or text == "." or (text in "|‖" and element.get("stretchy") == "false"):
        return f'class("normal",{symbol})'
    return symbol


def _space(length: str) -> str:
    if not (match := _LENGTH.search(length)):
        return ""
    return f"#h({max(-1.0, min(float(match[1]), _MAX_SPACE_EM)):.3f}em);"


def _is_stretchy_fence(element: Element) -> bool:
    fixed = element.get("stretchy") == "false" or "minsize" in element.attrib
    return element.tag == "mo" and element.text in _FENCES and not fixed


def _group(element: Element) -> str:
    content = "".join(map(_convert, element))
    if not content:
        return ""
    if len(element) > 1 and _is_stretchy_fence(element[0]) and _is_stretchy_fence(element[-1]):
        content = f"lr({content})"
    if colour := re.search(r"color:(#[0-9A-F]{6})", element.get("style", "")):
        content = f'tinted(#rgb("{colour[1]}"),{content})'
    return _sized(element, content)


def _sized(element: Element, content: str) -> str:
    size = {"true": "display", "false": "inline"}.get(element.get("displaystyle", ""))
    return f"{size}({content})" if size else content


def _scripted(element: Element) -> str:
    base, *scripts = element
    body, mark = _argument(base), scripts[0].text or ""
    if element.get("accent") or element.get("accentunder"):
        if mark and mark in _LINES:
            return f"{'overline' if element.tag == 'mover' else 'underline'}({body})"
        if mark in _SPANNERS:
            return f"{_SPANNERS[mark]}({body})"
        accent = mark.translate(_ACCENTS)
        if element.tag == "mover" and len(accent) == 1 and unicodedata.combining(accent):
            return f"accent({body},{string(accent)})"
    if not element.tag.startswith(("munder", "mover")):
        body = f"scripts({body})"
    elif base.text in _BIG_OPERATORS and base.get("movablelimits") != "false":
        body = f"limits({body},inline:#false)"
    elif base.tag == "mo" and "ARROW" in unicodedata.name((base.text or " ")[0], ""):
        body = f"limits(stretch({body}))"
    else:
        body = f"limits({body})"
    places = zip(_SCRIPTS[element.tag], scripts, strict=True)
    # The converter sets an arrow's least length with a blank under its label.
    return f"attach({body}{''.join(f',{at}:{_argument(_unpadded(script))}' for at, script in places)})"


def _unpadded(script: Element) -> Element:
    return script[0] if script.tag in ("mover", "munder") and script[1].tag == "mspace" else script


def _table(table: Element) -> str:
    rows = [list(row) or [Element("mtd")] for row in table] or [[Element("mtd")]]
    styles = [cell.get("style", "") for cell in max(rows, key=len)]
    cells = [
        [
            _sized(table, to_typst_math(cell)) if table.get("displaystyle") == "true" else to_typst_math(cell)
            for cell in row
        ]
        for row in rows
    ]
    if table.get("displaystyle") == "true" and "text-align: right" in styles[0]:
        lines = (
            "".join(f"&{'wide ' * (i % 2 == 0)}{cell}" if i else cell for i, cell in enumerate(row))
            for row in cells
        )
        return f"mat(delim:#none,row-gap:#0.5em,{';'.join(lines)})"
    alignment = "left" if "text-align: left" in styles[0] else "center"
    verticals = "".join(f"{i + 1}," for i, style in enumerate(styles[:-1]) if "border-right" in style)
    horizontals = "".join(
        f"{i}," for i, row in enumerate(rows) if i and "border-top" in row[0].get("style", "")
    )
    body = ";".join(",".join(row + ['""'] * (len(styles) - len(row))) for row in cells)
    rules = f"augment:#(vline:({verticals}),hline:({horizontals}))"
    return f"mat(delim:#none,column-gap:#0.9em,row-gap:#0.3em,align:#{alignment},{rules},{body})"
