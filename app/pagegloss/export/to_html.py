"""A note's tree as HTML."""

import re
from collections.abc import Iterable
from html import escape
from xml.etree.ElementTree import tostring

from pagegloss.export.code import pieces
from pagegloss.export.formula import likely_width, terms
from pagegloss.export.note import Node, is_right_to_left, parse

_BLOCK_TAGS = {"paragraph": "p", "blockquote": "blockquote", "bullet_list": "ul", "ordered_list": "ol"}
_UNBROKEN_FORMULA_EMS = 30
_CLOSING_MARKS = re.compile(r"[,.;:!?)，。；：！？）、]+")


def note_html(markdown: str) -> str:
    return f'<div class="pg-note">{to_html(parse(markdown))}</div>'


def to_html(nodes: Iterable[Node]) -> str:
    parts = [""]
    for node in nodes:
        part = _element(node)
        # A browser would start a line with the comma after a formula.
        if parts[-1].endswith("</math>") and (marks := _CLOSING_MARKS.match(part)):
            before, opening, last = parts.pop().rpartition("<math")
            part = f'{before}<span class="pg-whole">{opening}{last}{marks[0]}</span>{part[marks.end() :]}'
        parts.append(part)
    return "".join(parts)


def _element(node: Node) -> str:
    inner = to_html(node.children)
    match node.kind:
        case "text":
            return escape(node.text, quote=False)
        case "code":
            return f"<code>{escape(node.text, quote=False)}</code>"
        case "code_block":
            spans = (
                f'<span class="pg-{role}">{escape(text)}</span>' if role else escape(text)
                for role, text in pieces(node.text, node.detail)
            )
            return f"<pre><code>{''.join(spans)}</code></pre>\n"
        case "math":
            return _breakable(node)
        case "display_math":
            return f'<span class="pg-formula">{_breakable(node)}</span>'
        case "break":
            return "<br>\n"
        case "hr":
            return "<hr>\n"
        case "link":
            return f'<a href="{escape(node.detail)}" target="_blank" rel="noopener noreferrer">{inner}</a>'
        case "strong" | "em" | "s":
            return f"<{node.kind}>{inner}</{node.kind}>"
        case "tr":
            return f"<tr>{inner}</tr>\n"
        case "list_item":
            return f'<li value="{node.detail}">{inner}</li>\n' if node.detail else f"<li>{inner}</li>\n"
        case "th" | "td":
            alignment = f' class="pg-{node.detail}"' if node.detail else ""
            return f"<{node.kind}{alignment}>{inner}</{node.kind}>\n"
    return _block(node, inner)


def _breakable(node: Node) -> str:
    """Browsers never break a line inside <math>, so a long formula becomes several."""
    if likely_width(node.detail) < _UNBROKEN_FORMULA_EMS or len(parts := terms(node.detail)) == 1:
        return node.detail
    for first, *_ in parts[1:]:
        first.set("form", "infix")
    opening = '<math displaystyle="true">' if node.kind == "display_math" else "<math>"
    sources = ("".join(tostring(element, "unicode") for element in part) for part in parts)
    return "<wbr>".join(f"{opening}{source}</math>" for source in sources)


def _block(node: Node, inner: str) -> str:
    attributes = ' dir="rtl"' if is_right_to_left(node) else ""
    match node.kind:
        case "heading":
            # The document and its pages have the first two levels.
            tag = f"h{min(max(int(node.detail) + 1, 3), 6)}"
        case "table":
            return f'<div class="pg-table"{attributes}><table>{inner}</table></div>\n'
        case _:
            tag = _BLOCK_TAGS[node.kind]
    return f"<{tag}{attributes}>{inner}</{tag}>\n"
