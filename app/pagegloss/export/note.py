"""A note as a tree that is safe to render: whatever could run or be fetched is already plain text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from markdown_it.token import Token

from pagegloss.export.code import lexer_for
from pagegloss.export.formula import to_mathml
from pagegloss.export.syntax import MAX_NESTING, PARSER
from pagegloss.export.wording import printable

_SAFE_LINK = re.compile(r"(https?://|mailto:)\S{1,2000}$", re.IGNORECASE)
_WRAPPED_IN_FENCE = re.compile(r"\s*```(?:markdown|md)\n((?:(?!```).)*)```\s*", re.DOTALL)
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


@dataclass(slots=True)
class Node:
    """`kind` says what `text` and `detail` hold.

    Blocks: paragraph, heading (detail: level), blockquote, bullet_list, ordered_list, list_item (detail:
    number), table, tr, th and td (detail: alignment), hr, code_block (text; detail: language).
    Inline: text, code, break, strong, em, s, link (detail: address), and math and display_math
    (text: LaTeX; detail: MathML).
    """

    kind: str
    text: str = ""
    detail: str = ""
    children: list["Node"] = field(default_factory=list)


def parse(markdown: str) -> list[Node]:
    text = printable(markdown)
    if wrapped := _WRAPPED_IN_FENCE.fullmatch(text):
        text = wrapped[1]
    tokens = PARSER.parse(text)
    try:
        return _tree(tokens)
    except _TooDeepError:
        return as_source(text)


def as_source(markdown: str) -> list[Node]:
    return [Node("code_block", printable(markdown).strip("\n"))]


def plain_text(nodes: Iterable[Node]) -> str:
    return "".join(" " if node.kind == "break" else node.text + plain_text(node.children) for node in nodes)


def is_right_to_left(node: Node) -> bool:
    """By its letters, not its first one: an Arabic sentence often starts with a Latin term."""
    text = plain_text([node])
    if not _RIGHT_TO_LEFT.search(text):
        return False
    letters = Counter(map(unicodedata.bidirectional, text))
    return 2 * (letters["R"] + letters["AL"]) > letters["L"]


class _TooDeepError(Exception):
    """The parser drops whatever is nested past its limit."""


def _tree(tokens: list[Token]) -> list[Node]:
    stack = [Node("root")]
    for token in tokens:
        if token.tag in ("thead", "tbody"):
            continue
        if token.nesting > 0:
            stack.append(_branch(token))
            if len(stack) >= MAX_NESTING:
                raise _TooDeepError
        elif token.nesting < 0:
            node = stack.pop()
            if node.kind == "ordered_list":
                _number(node.children)
            stack[-1].children += _link(node) if node.kind == "link" else [node]
        else:
            stack[-1].children += _leaves(token)
    return stack[0].children


def _branch(token: Token) -> Node:
    kind = token.type.removesuffix("_open")
    match kind:
        case "heading":
            return Node(kind, detail=token.tag[1:])
        case "list_item":
            return Node(kind, detail=token.info and str(int(token.info)))
        case "th" | "td":
            return Node(kind, detail=str(token.attrs.get("style", "")).removeprefix("text-align:"))
        case "link":
            return Node(kind, str(token.attrs.get("title", "")), str(token.attrs["href"]))
    return Node(kind)


def _number(items: list[Node]) -> None:
    """Items keep their numbers, which may be a page's own, unless all have the same."""
    if len({item.detail for item in items}) == 1:
        for number, item in enumerate(items, int(items[0].detail)):
            item.detail = str(number)


def _link(node: Node) -> list[Node]:
    title = [Node("text", f" ({printable(node.text)})")] if node.text else []
    address = Node("text", printable(PARSER.normalizeLinkText(node.detail)))
    if _SAFE_LINK.match(node.detail):
        return [Node("link", "", node.detail, node.children or [address]), *title]
    if not address.text or address.text == plain_text(node.children):
        return [*node.children, *title]
    return [*node.children, Node("text", f" ({address.text})"), *title]


def _leaves(token: Token) -> list[Node]:
    match token.type:
        case "inline":
            return _without_idle_breaks(_tree(token.children or []))
        case "softbreak" | "hardbreak":
            return [Node("break")]
        case "hr":
            return [Node("hr")]
        case "code_inline":
            return [Node("code", token.content)]
        case "fence" | "code_block":
            return _code_block(token.content.removesuffix("\n"), token.info.strip())
        case "math" | "display_math":
            formula = _formula(token.type, token.content, token.markup)
            return [Node("paragraph", children=[formula])] if token.block else [formula]
        case "image":
            address = printable(PARSER.normalizeLinkText(str(token.attrs["src"])))
            words = f"{address} {printable(str(token.attrs.get('title', '')))}".strip()
            return [Node("text", f"[image: {token.content}] ({words})")]
    # A character reference can spell a control character.
    return [Node("text", printable(token.content).replace("\n", " "))] if token.content else []


def _formula(kind: str, latex: str, source: str) -> Node:
    if latex and (mathml := to_mathml(latex, kind == "display_math")):
        return Node(kind, latex, mathml)
    return Node("code", " ".join(source.split()))


def _code_block(code: str, info: str) -> list[Node]:
    if info == "math":
        return [Node("paragraph", children=[_formula("display_math", code.strip(), f"$${code}$$")])]
    if not info or lexer_for(info):
        return [Node("code_block", code, info.lower())]
    # Some viewers run blocks with certain names, so an unknown name is only a caption.
    return [Node("paragraph", children=[Node("code", info)]), Node("code_block", code)]


def _without_idle_breaks(nodes: list[Node]) -> list[Node]:
    """A displayed formula has its own line already."""
    kinds = ["", *(node.kind for node in nodes), ""]
    return [
        node
        for index, node in enumerate(nodes)
        if node.kind != "break" or "display_math" not in (kinds[index], kinds[index + 2])
    ]
