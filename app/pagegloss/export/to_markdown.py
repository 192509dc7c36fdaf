"""A note's tree as Markdown again, which stays inert in a viewer that allows HTML or knows no maths."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pagegloss.export.formula import literal_percent
from pagegloss.export.note import Node

_SPECIAL = re.compile(r"[\\`*$~]|\](?=[(:\[]|$)|\[(?![^\[\]]*\](?![(:\[]|$))|(?<![^\W_])_|_(?![^\W_])|!$")
_HTML = re.compile(r"<(?![\s=])|&(?=#?\w+;)")
_LINE_START = re.compile(r"^([0-9]+(?=[.)](?:\s|$))|(?=[#>+=|:-]))", re.MULTILINE)
_MARKS = {"strong": "**", "em": "*", "s": "~~"}
_ALIGNMENTS = {"": "---", "left": ":--", "center": ":-:", "right": "--:"}


def to_markdown(nodes: Iterable[Node]) -> str:
    return "\n\n".join(filter(None, map(_block, nodes)))


def escape(text: str) -> str:
    text = _SPECIAL.sub(r"\\\g<0>", text)
    return _HTML.sub(lambda match: "&lt;" if match[0] == "<" else "&amp;", text)


def _block(node: Node) -> str:
    match node.kind:
        case "paragraph":
            parts = enumerate(_inline(node.children, "\n").split("\0"))
            return "\n\n".join(
                filter(None, (f"$$\n{part}\n$$" if i % 2 else _lines(part) for i, part in parts))
            )
        case "heading":
            # The document and its pages have the first two levels.
            return f"{'#' * min(max(int(node.detail) + 1, 3), 6)} {_one_line(node.children)}"
        case "code_block":
            fence = "`" * max(3, _longest_ticks(node.text) + 1)
            return f"{fence}{node.detail}\n{node.text}\n{fence}"
        case "blockquote":
            return "\n".join(f"> {line}".rstrip() for line in to_markdown(node.children).split("\n"))
        case "bullet_list" | "ordered_list":
            return _list(node)
        case "table":
            rows = [[_cell(cell) for cell in row.children] for row in node.children]
            rows.insert(1, [_ALIGNMENTS[cell.detail] for cell in node.children[0].children])
            return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "***"


def _lines(text: str) -> str:
    lines = filter(None, map(str.strip, text.split("\n")))
    return _LINE_START.sub(r"\1\\", "  \n".join(lines))


def _list(node: Node) -> str:
    items = []
    for item in node.children:
        marker = f"{item.detail}. " if item.detail else "- "
        text = to_markdown(item.children)
        items.append(marker + re.sub(r"\n(?=.)", "\n" + " " * len(marker), text))
    return "\n".join(items)


def _cell(cell: Node) -> str:
    """Viewers disagree on what an escaped bar means inside a formula, so formulas spell theirs out."""
    spans = [
        replace(node, text=node.text.replace(r"\|", r"\Vert{}").replace("|", r"\vert{}"))
        if node.kind.endswith("math")
        else node
        for node in cell.children
    ]
    return _one_line(spans).replace("|", r"\|")


def _one_line(nodes: Sequence[Node]) -> str:
    return _inline(nodes, " ").replace("\0", "$")


def _inline(nodes: Sequence[Node], line_break: str) -> str:
    """Displayed formulas come back between NULs, for the caller to place."""
    parts: list[str] = []
    for index, node in enumerate(nodes):
        match node.kind:
            case "text":
                parts.append(escape(node.text))
            case "break":
                parts.append(line_break)
            case "code":
                ticks = "`" * (_longest_ticks(node.text) + 1)
                padding = " " if len(ticks) > 1 else ""
                gap = " " if parts and parts[-1].endswith("`") else ""
                parts.append(f"{gap}{ticks}{padding}{node.text}{padding}{ticks}")
            case "math":
                parts.append(f"${_latex(node.text)}$")
            case "display_math":
                parts.append(f"\0{_latex(node.text)}\0")
            case "link":
                address = node.detail.replace("(", "%28").replace(")", "%29")
                parts.append(f"[{_one_line(node.children)}]({address})")
            case _:
                before, after = (
                    "".join(parts[-1:])[-1:],
                    "".join(n.text for n in nodes[index + 1 : index + 2]),
                )
                parts.append(_emphasis(_MARKS[node.kind], _one_line(node.children), before, after[:1]))
    return "".join(parts)


def _emphasis(mark: str, text: str, before: str, after: str) -> str:
    """Other viewers do not embolden `**注意：**这里`, so its colon moves outside."""
    start = int(before.isalnum() and _is_movable(text[:1]))
    end = len(text) - int(after.isalnum() and _is_movable(text[-1:]))
    return f"{text[:start]}{mark}{text[start:end]}{mark}{text[end:]}" if start < end else text


def _is_movable(character: str) -> bool:
    return character == ":" or (not character.isascii() and unicodedata.category(character)[0] == "P")


def _latex(latex: str) -> str:
    """Spaces mean nothing to LaTeX, and break up whatever Markdown would take for a tag or a link."""
    latex = " ".join(literal_percent(latex).replace("`", "‘").split())
    latex = re.sub(r"<(?=\S|$)|!(?=\[)|\](?=[(:])", r"\g<0> ", latex)
    # A closing `$` must not follow a space or a backslash, nor a line look like a list, quote or heading.
    return re.sub(r"(?<=[ \\])$|^(?=[-+*#]+ |[>~]|[-=*_ ]+$|[0-9]+[.)] )", "{}", latex)


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
