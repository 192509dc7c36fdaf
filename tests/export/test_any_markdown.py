"""Arbitrary Markdown through every exporter: no crash, no lost word, no active content."""

import os
import re

import pymupdf
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pagegloss.export import note_html, parse_notes
from tests.export.samples import Html, anki_contents, export, notes_of, pdf_text

EXAMPLES = int(os.environ.get("EXPORT_EXAMPLES", 60))
WORD = "\N{OBJECT REPLACEMENT CHARACTER}"  # each becomes a different word
MARKS = [
    *"*_`$\\[]()<>!#|&~\"'{}^%:;=-+@/ \n\t",
    *(
        "**",
        "~~",
        "$$",
        "\\(",
        "\\)",
        "\\[",
        "\\]",
        "](",
        "![",
        "]: ",
        "\n\n",
        "\r\n",
        "  \n",
        "注意：",
        "سلام",
    ),
    *(
        "\n# ",
        "\n- ",
        "\n  - ",
        "\n1. ",
        "\n> ",
        "\n    ",
        "\n---\n",
        "\n===\n",
        "\n```",
        "\n```python\n",
        "\n~~~",
    ),
    *("\n|a|b|\n|-|-|\n|", "<br>", "&lt;", "&#0;", "&#1;", "&#10;", "<!--", "-->", "\\text{", "\\frac", "\0"),
    *("<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<http://host/a>", "http://host/a.png"),
    *("javascript:alert(1)", "![i](http://host/i.png)", "[j](javascript:alert(1))", "[k](https://host/)"),
    *('#read("secret")', "#panic()", "<javascript:alert(1)>", "[sound:a.mp3]"),
]
LATEX = [
    *"xy2+-=,.;:|()[]<>'!/&^_{} \"#@~*?中",
    *(
        rf"\{name} "
        for name in [
            "alpha",
            "sum",
            "int",
            "lim",
            "log",
            "cdot",
            "to",
            "infty",
            "dots",
            "quad",
            ",",
            "!",
            "|",
            "{",
            "}",
            "\\",
            "prime",
            "not",
            "bf",
        ]
    ),
    *(rf"\{name} " for name in ("limits", "displaystyle", "big(", "middle|", "hline", "color{red}", "bmod")),
]
WRAPPERS = [
    *(rf"\{name}{{@}}" for name in ("sqrt", "text", "textbf", "mathrm", "mathbb", "hat", "vec", "overline")),
    *(
        rf"\{name}{{@}}"
        for name in ("boxed", "cancel", "underbrace", "xrightarrow", "operatorname", "phantom")
    ),
    *(rf"\begin{{{name}}}@\end{{{name}}}" for name in ("pmatrix", "cases", "aligned", "gathered", "alignat")),
    *(r"\frac{@}{@}", r"\binom{@}{@}", r"\sqrt[@]{@}", r"\overset{@}{@}", r"{@}_{@}^{@}", r"\left(@\right."),
    *(
        r"\begin{array}{c|l}@&@\\\hline @\end{array}",
        r"\prescript{@}{}{@}",
        r"\mathrel{@}",
        r"\underset{@}{@}",
    ),
]
formulas = st.recursive(
    st.lists(st.sampled_from(LATEX), max_size=3).map("".join),
    lambda inner: st.lists(
        st.builds(lambda w, x: w.replace("@", x), st.sampled_from(WRAPPERS), inner), max_size=2
    ).map("".join),
    max_leaves=4,
)
# Spaces keep a word apart from its neighbours, but not from the syntax that it is inside.
pieces = st.one_of(st.just(f" {WORD} "), st.sampled_from(MARKS), st.sampled_from(MARKS), st.text(max_size=2))
wrapped = st.builds(
    lambda around, inner: around.replace("@", "".join(inner)),
    st.sampled_from(
        ["$@$", "$$@$$", "\\(@\\)", "**@**", "`@`", "[@](https://host/)", "[a](b '@')", "![@](c)", "|@|"]
    ),
    st.lists(pieces, max_size=4),
)


@st.composite
def notes(draw):
    parts = "".join(draw(st.lists(pieces | wrapped, min_size=5, max_size=40))).split(WORD)
    words = [f"7{number:03}7" for number in range(len(parts))]
    return "".join(f"{part}{word}" for part, word in zip(parts, words, strict=True))[:-5] + " " + words[
        -1
    ], words


def assert_inert(html):
    for tag, attributes in html.elements:
        assert re.fullmatch(
            r"m[a-z]+|div|span|p|h\d|[ou]l|li|blockquote|pre|code|t[a-z]+|[bh]r|wbr|[abisu]|em|strong", tag
        )
        assert tag not in ("meta", "marquee", "textarea", "template", "title", "track")
        assert not [name for name in attributes if name.startswith("on") or name == "src"]
        assert re.match("https?://|mailto:", attributes.get("href", "https://"), re.IGNORECASE)
        assert "url" not in attributes.get("style", "")


def assert_has(words, text):
    text = "".join(text.split())
    assert [word for word in words if word not in text] == []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any")


@settings(max_examples=EXAMPLES * 5)
@given(notes())
def test_note_html(note):
    markdown, words = note
    html = Html(note_html(markdown))
    assert_inert(html)
    assert_has(words, html.text)


@settings(max_examples=EXAMPLES * 5)
@given(notes())
@example(("[$![$a](https://host/) 70007", ["70007"]))
def test_markdown_in_a_viewer_that_allows_anything(folder, note):
    markdown, words = note
    written = export("md", folder, notes_of(markdown)).read_text("utf-8")
    viewer = MarkdownIt("commonmark", {"html": True, "maxNesting": 100}).enable(["table", "strikethrough"])
    viewer.validateLink = lambda address: True
    html = Html(viewer.render(written.split(".jpg)", 1)[1] + "\n## Next page"))
    assert_inert(html)
    assert_has(words, html.text)
    assert html.elements[-1][0] == "h2"


@settings(max_examples=EXAMPLES)
@given(notes())
def test_pdf(folder, note):
    markdown, words = note
    path = export("pdf", folder, notes_of(markdown))
    assert_has(words, pdf_text(path))
    for link in (link for page in pymupdf.open(path) for link in page.get_links()):
        assert re.match("https?://|mailto:", link["uri"], re.IGNORECASE)


@settings(max_examples=EXAMPLES // 2)
@given(notes())
def test_html_anki_and_json(folder, note):
    markdown, words = note
    page = export("html", folder, notes_of(markdown)).read_text("utf-8")
    [(_, _, (_, _, back))], _, _ = anki_contents(export("anki", folder, notes_of(markdown)))
    assert page.count("<script") == 1
    for html in (Html(page.split("<article>")[1].split("</h2>")[1].split("</article>")[0]), Html(back)):
        assert_inert(html)
        assert_has(words, html.text)
    written = export("json", folder, notes_of(markdown)).read_text("utf-8")
    assert parse_notes(written, "n.json") == notes_of(markdown)


@settings(max_examples=EXAMPLES)
@given(st.lists(formulas, min_size=8, max_size=8))
def test_any_formula_compiles(folder, sources):
    markdown = "\n\n".join(f"\\({latex} \\) and $${latex} $$" for latex in sources) + "\n\nlastword"
    assert_inert(Html(note_html(markdown)))
    assert "lastword" in pdf_text(export("pdf", folder, notes_of(markdown)))
