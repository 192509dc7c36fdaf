import pymupdf
import pytest
import typst

from pagegloss.reading.fonts import kind_of, type3_names
from tests.reading.pages import BODY
from tests.support.pdfs import A4, make_placed

AROUND = "Boats leave the harbour on the ebb and come back on the flood."


@pytest.fixture
def shown(tmp_path, read):
    async def first_page(source, setup="", **options):
        page = f"#set page(width: 16cm, height: 9cm)\n{setup}\n{AROUND}\n\n{source}"
        (file := tmp_path / "a.pdf").write_bytes(typst.compile(page.encode()))
        return (await read(file, **options))[0].marked_text().removeprefix(AROUND).strip()

    return first_page


@pytest.mark.parametrize(
    ("source", "marked"),
    [
        ("It is *not* a _spring tide_.", "It is **not** a *spring tide*."),
        ("Moor at #underline[the north quay].", "Moor at <underline>the north quay</underline>."),
        (
            "- Leith\n- #highlight[Poole]\n- Hull",
            "- Leith\n- <yellow-highlight>Poole</yellow-highlight>\n- Hull",
        ),
        ("#text(red)[*Stop*] or #text(green)[go]", "<red>**Stop**</red> or <green>go</green>"),
        ("Now Leith, #text(luma(170))[later Hull]", "Now Leith, <grey>later Hull</grey>"),
        ("Take $a + #text(blue)[$b^(2n)$]$ here.", "Take a + <blue>b^{2n}</blue> here."),
        ("12\n\n#highlight[42]", "12\n\n<yellow-highlight>42</yellow-highlight>"),
        ("*7* boats sank.", "**7** boats sank."),
        ("_Let $n$ be odd_ from now on.", "*Let n be odd* from now on."),
        (
            "#table(columns: 2, [Port], [Boats], [Leith], [12], [*Hull*], [*12*])",
            "|Port|Boats|\n|-|-|\n|Leith|12|\n|**Hull**|**12**|",
        ),
    ],
)
async def test_words_that_stand_out_are_marked(shown, source, marked):
    assert await shown(source) == marked


@pytest.mark.parametrize(
    ("source", "setup"),
    [
        ("All of it is the same.", "#set text(fill: blue, weight: 700)"),
        ("All of it is the same.", "#set page(fill: black)\n#set text(fill: white)"),
        (
            "+ One\n+ Two\n- Three",
            "#set list(marker: text(red)[•])\n#set enum(numbering: n => text(red)[#n.])",
        ),
        ('See #link("https://example.org", underline(text(blue)[the chart])).', ""),
        ('```python\nif tide > 3:\n    print("high")\n```', ""),
        ("Take any $x$ and $y$.", ""),
        (
            "#table(columns: 2, fill: (_, y) => if y == 1 {luma(235)}, [Port], [Boats], [Hull], [3])",
            "",
        ),
    ],
)
async def test_a_theme_a_link_and_syntax_colours_are_no_emphasis(shown, source, setup):
    assert not {"<", "*"} & set(await shown(source, setup))


async def test_an_image_needs_no_marks(shown):
    assert await shown("It is *not* so.", vision=True, read="image") == "It is not so."


@pytest.mark.parametrize("rotation", [0, 90])
async def test_a_readers_own_marks_count(tmp_path, read, rotation):
    def draw(page):
        page.add_highlight_annot(page.search_for("heavy load"))
        page.add_underline_annot(page.search_for("two barges"))
        page.set_rotation(rotation)

    [page] = await read(make_placed(tmp_path / "a.pdf", [[*BODY, draw]], A4))
    marked = {page.text[start:end]: styles for start, end, styles, _ in page.emphasis}
    assert marked == {"heavy load": ("yellow-highlight",), "two barges": ("underline",)}


@pytest.mark.parametrize(
    ("ways", "marked"),
    [
        ([{"render_mode": 2, "border_width": 0.03}], "**Ebb**"),
        ([{}, {"point": (72.3, 440)}], "**Ebb**"),
        ([{"morph": (pymupdf.Point(72, 440), pymupdf.Matrix(1, 0, 0.3, 1, 0, 0))}], "*Ebb*"),
    ],
)
async def test_imitation_bold_and_italics_count(tmp_path, read, ways, marked):
    def draw(page):
        for way in ways:
            page.insert_text(**{"point": (72, 440), "text": "Ebb"} | way)

    [page] = await read(make_placed(tmp_path / "a.pdf", [[*BODY, draw]], A4))
    assert page.marked_text().split()[-1] == marked


async def test_marks_keep_their_places_below_a_header(tmp_path, read):
    sheets = [
        [(72, 40, "Harbour Review", 8), *BODY, (72, 440, word, 11, "hebo")]
        for word in ("Ebb", "Flood", "Slack")
    ]
    for index, items in enumerate(sheets):
        items[1] = (72, 300, f"{['Once', 'Twice', 'Thrice'][index]} the river rose.", 11)
    [page, *_] = await read(make_placed(tmp_path / "a.pdf", sheets, A4), whole_page=True)
    assert page.margins[0] == "Harbour Review" and page.marked_text().endswith("**Ebb**")


@pytest.mark.parametrize(
    ("weight", "others", "is_bold"), [(400, [], False), (700, [], True), (400, ["ABCDEF+Inter"], True)]
)
def test_a_browsers_type_3_font_is_known_by_its_description(weight, others, is_bold):
    document = pymupdf.open()
    number = document.get_new_xref()
    described = f"<</FontName/BAAAAA+Inter/FontWeight {weight}/ItalicAngle 0>>"
    document.update_object(number, f"<</Subtype/Type3/FontDescriptor{described}>>")
    [name] = type3_names({f"Type3 ({number} 0 R)", *others}, document).values()
    assert (kind_of(name).heavy, kind_of(name).italic) == (is_bold, False)
