"""How a note's Markdown is read, seen through the HTML that the UI shows."""

import subprocess
import sys

import pytest

from pagegloss.export import note_html
from tests.export.samples import Html


@pytest.mark.parametrize(
    ("source", "displayed"),
    [
        ("a $x^2$ b", False),
        (r"a \(x^2\) b", False),
        ("a $ x^2 $ b", False),
        ("设$x^2$为", False),
        ("the $n$th term", False),
        ("a $$x^2$$ b", True),
        (r"a \[x^2\] b", True),
        ("So:\n$$\nx\n- y\n=\nz\n$$\nthen", True),
        ("- item\n  \\[\n  x\n  + y\n  \\]", True),
        ("> $$\n> x^2\n> $$", True),
        ("\\begin{align}\na &= b \\\\\nc &= d\n\\end{align}", True),
        ("```math\nx^2\n```", True),
    ],
)
def test_every_way_to_write_maths(source, displayed):
    [math] = Html(note_html(source)).all("math")
    assert ("display" in math) == displayed


@pytest.mark.parametrize(
    "source", ["$5 and $10", "from $5-$10", "价格$5和$10", "5$ or 6$", "$HOME/$USER", "$ 5 and $ 6", "a $ b"]
)
def test_prices_and_shell_variables_stay_text(source):
    assert Html(note_html(source)).text.strip() == source


@pytest.mark.parametrize(
    "latex",
    [
        r"\sum_{\substack{a\\b}} x",
        r"\begin{split}a&=b\end{split}",
        r"x \tag{1}",
        r"\text{max_len & more}",
        r"\text{if $x$ is}",
        r"a &= b \\ &= c",
        r"\argmax_x \mathbbm{1} \mbox{ if}",
    ],
)
def test_latex_that_models_write_converts(latex):
    assert Html(note_html(f"$${latex}$$")).all("math")


def test_a_percent_sign_does_not_swallow_the_rest():
    assert "50%+z" in Html(note_html("$50% + z$")).text


@pytest.mark.parametrize("latex", [r"\nosuch{x}", "{" * 4900, r"\sqrt" * 900 + " x", r"\def\a{{\a}}\a"])
def test_a_bad_formula_is_shown_as_source_and_spoils_nothing(latex):
    html = Html(note_html(f"$${latex}$$ and $y$ **after**"))
    assert f"$${latex}$$" in html.text
    assert len(html.all("math")) == len(html.all("strong")) == 1


@pytest.mark.parametrize("source", ["**注意：**这里", "这是**“重点”**内容", "**Note:**这里", "**주의:**여기"])
def test_bold_needs_no_spaces_in_cjk(source):
    html = Html(note_html(source))
    assert html.all("strong")
    assert "*" not in html.text


def test_table_cells_keep_bars_and_surplus():
    html = Html(
        note_html("| a | b |\n|---|--:|\n| $P(x|y)$ | `p | q` | surplus |\n| one<br>two | $\\|x\\|$ |")
    )
    assert len(html.all("td")) == 4
    assert len(html.all("br")) == 1
    for text in ("P(x|y)", "p | q", "surplus", "‖x‖"):
        assert text in html.text


def test_code_is_highlighted_and_unchanged():
    code = "def f(x):\n\n    return '<b>' | $y$  # **no**"
    html = note_html(f"```python\n{code}\n```")
    assert '<span class="pg-keyword">def</span>' in html
    assert Html(html).text == code + "\n"


def test_only_web_and_mail_links_are_links():
    html = Html(
        note_html("[a](https://example.org) [b](javascript:x) [c](file:///etc/x) [d](../up) ![e](http://h/i)")
    )
    assert [link["href"] for link in html.all("a")] == ["https://example.org"]
    assert not html.all("img")
    for text in ("javascript:x", "file:///etc/x", "../up", "http://h/i"):
        assert text in html.text


def test_arabic_runs_right_to_left_even_after_a_latin_term():
    assert Html(note_html("CPU هي وحدة المعالجة المركزية")).all("p") == [{"dir": "rtl"}]
    assert Html(note_html("The word سلام means peace")).all("p") == [{}]


def test_nesting_past_the_limit_loses_nothing():
    assert "deepest" in note_html("> " * 200 + "deepest")


def test_every_prefix_of_a_streamed_note_renders():
    note = "# T\n**b** $\\frac{a}{b}$\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n```py\nx = 1\n```\n$$\nx\n$$"
    for end in range(len(note)):
        html = note_html(note[:end])
        assert html.count("<div") == html.count("</div>")
        assert html.count("<pre") == html.count("</pre>")


def test_importing_the_package_loads_nothing_heavy():
    heavy = "{'pymupdf', 'typst', 'markdown_it', 'genanki', 'pydantic', 'jinja2', 'pygments', 'PIL'}"
    check = f"import sys, pagegloss.export; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
