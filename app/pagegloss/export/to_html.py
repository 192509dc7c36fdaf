"""A note's tree as HTML."""

from collections.abc import Iterable
from html import escape

from pagegloss.export.code import pieces
from pagegloss.export.note import Node, is_right_to_left, parse


def note_html(markdown: str) -> str:
    return f'<div class="pg-note">{to_html(parse(markdown))}</div>'


def to_html(nodes: Iterable[Node]) -> str:
    return "".join(map(_element, nodes))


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
            return node.detail
        case "display_math":
            return f'<span class="pg-formula">{node.detail}</span>'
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
            return f"<li>{inner}</li>\n"
        case "th" | "td":
            alignment = f' class="pg-{node.detail}"' if node.detail else ""
            return f"<{node.kind}{alignment}>{inner}</{node.kind}>\n"
    return _block(node, inner)


def _block(node: Node, inner: str) -> str:
    attributes = ' dir="rtl"' if is_right_to_left(node) else ""
    match node.kind:
        case "heading":
            # The document and its pages have the first two levels.
            tag = f"h{min(max(int(node.detail) + 1, 3), 6)}"
        case "ordered_list":
            tag, attributes = "ol", f'{attributes} start="{node.detail}"'
        case "table":
            return f'<div class="pg-table"{attributes}><table>{inner}</table></div>\n'
        case _:
            tag = {"paragraph": "p", "blockquote": "blockquote", "bullet_list": "ul"}[node.kind]
    return f"<{tag}{attributes}>{inner}</{tag}>\n"
