from collections import Counter

import pymupdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagegloss.reading.layout import compose
from pagegloss.reading.page import PageText, Run
from pagegloss.reading.prose import glue
from tests.reading.pages import PROSE
from tests.support.pdfs import A4, SLIDE, make_pdf, make_placed, save

LEFT = [
    "Rivers carry sand from the mountains",
    "down to the sea, where the currents",
    "spread it along the shore.",
]
RIGHT = [
    "Glaciers grind the rock below them",
    "into flour, which turns the lakes",
    "a bright shade of green.",
]


@pytest.fixture
def text_of(tmp_path, read):
    async def text(items, size=SLIDE):
        return (await read(make_placed(tmp_path / "page.pdf", [items], size)))[0].text

    return text


def lines(x, y, texts, size=11, font="helv"):
    return [(x, y + 1.25 * size * index, text, size, font) for index, text in enumerate(texts)]


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4, 5), (0, 3, 1, 4, 2, 5), (3, 4, 5, 0, 1, 2)])
async def test_two_columns_whatever_the_order_of_drawing(text_of, order):
    items = lines(60, 200, LEFT) + lines(310, 200, RIGHT)
    text = await text_of([(200, 150, "How the land wears away", 18), *(items[i] for i in order)], A4)
    assert text == f"How the land wears away\n\n{' '.join(LEFT)}\n\n{' '.join(RIGHT)}"


async def test_a_handout_is_read_slide_by_slide(text_of):
    places = {"One": (40, 90), "Two": (400, 90), "Three": (40, 330), "Four": (400, 330)}
    slides = [
        lines(*place, [f"{name} title", f"{name} point", f"{name} end"]) for name, place in places.items()
    ]
    text = await text_of([item for slide in slides for item in slide])
    assert [line.split()[0] for line in text.splitlines() if line] == [
        name for name in places for _ in range(3)
    ]


@pytest.mark.parametrize("by_row", [True, False])
async def test_a_table_stays_a_table(text_of, by_row):
    rows = [("City", "People", "Area"), ("Oslo", "709", "454"), ("Bergen", "", "465"), ("Bodo", "53", "1395")]
    cells = [
        (80 + 150 * c, 200 + 24 * r, cell, 14) for r, row in enumerate(rows) for c, cell in enumerate(row)
    ]
    text = await text_of([(80, 150, "Towns", 20), *(cells if by_row else sorted(cells))])
    assert text == "Towns\n\n|City|People|Area|\n|-|-|-|\n|Oslo|709|454|\n|Bergen||465|\n|Bodo|53|1395|"


@pytest.mark.parametrize("ruled", [True, False])
async def test_a_cell_that_spans_rows_is_repeated_in_each(text_of, ruled):
    rows = [("Leith", "12"), ("Perth", "7"), ("Dover", "30"), ("Poole", "9")]
    items = [(80, 200, "Coast", 12), (200, 200, "Port", 12), (320, 200, "Boats", 12)]
    for r, (port, boats) in enumerate(rows):
        y = 216 + 16 * r
        items += [(80, y + 8, ("North", "South")[r // 2], 12)] * (r % 2 == 0) + [
            (200, y, port, 12),
            (320, y, boats, 12),
        ]
        items += [
            lambda page, y=y, x=190 if r % 2 else 70: page.draw_line((x, y - 12), (380, y - 12))
        ] * ruled
    assert (await text_of(items)).splitlines()[2:] == [
        f"|{('North', 'South')[r // 2]}|{port}|{boats}|" for r, (port, boats) in enumerate(rows)
    ]


@pytest.mark.parametrize(
    ("start", "end", "word"),
    [
        ("data-", "dependent", "data-dependent"),
        ("self-", "evident", "self-evident"),
        ("state-of-", "the-art", "state-of-the-art"),
        ("time-depen-", "dent", "time-dependent"),
        ("under-", "stand", "understand"),
        ("neighbor-", "hood", "neighborhood"),
        ("Wasser-", "straße", "Wasserstraße"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_stays_only_in_a_compound(start, end, word):
    assert glue(f"It is {start}", f"{end}, too") == f"It is {word}, too"


async def test_prose_on_ruled_paper_is_no_fraction(text_of):
    paper = [lambda page, y=y: page.draw_line((58, y), (245, y)) for y in (203.5, 217.2, 231)]
    assert await text_of([*paper, *lines(60, 200, LEFT)], A4) == " ".join(LEFT)


@pytest.mark.parametrize("typed_spaces", [True, False])
async def test_code_keeps_its_indentation(text_of, typed_spaces):
    code = [
        "def area(r):",
        "    if r < 0:     # no such circle",
        "        return 0  # so no area",
        "    return r * r",
    ]
    items = lines(60, 150, code, 10, "cour")
    if not typed_spaces:
        items = [
            (x + 6 * (len(text) - len(text.lstrip())), y, text.lstrip(), *font) for x, y, text, *font in items
        ]
    assert await text_of(items) == "\n".join(code)


async def test_lists_nest_and_hyphens_at_line_ends_go(text_of):
    items = [(50, 150, "· Rivers", 16), (80, 170, "· They carry sedi-", 16), (92, 190, "ment", 16)]
    assert (
        await text_of([*items, (50, 210, "· Glaciers", 16)])
        == "- Rivers\n  - They carry sediment\n- Glaciers"
    )


async def test_scripts_and_fractions(text_of):
    formula = [
        (100, 200, "x", 20),
        (110, 192, "2", 13),
        (121, 200, "=", 20),
        (140, 188, "a+b", 20),
        (152, 214, "c", 20),
    ]
    formula.append(lambda page: page.draw_line((140, 195), (174, 195)))
    assert await text_of(formula) == "x^2 = (a+b)/c"


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
async def test_only_the_crop_box_counts_however_the_page_is_rotated(tmp_path, read, rotation):
    items = [(20, 30, "Printer's mark", 10), *lines(150, 200, ["First", "Second"])]
    document = pymupdf.open(make_placed(tmp_path / "a.pdf", [items]))
    document[0].set_cropbox(pymupdf.Rect(100, 100, 600, 400))
    document[0].set_rotation(rotation)
    assert (await read(save(document, tmp_path / "b.pdf")))[0].text == "First\nSecond"


async def test_filled_fields_stand_by_their_labels(text_of):
    def field(kind, top, value, width=150):
        def add(page):
            widget = pymupdf.Widget()
            widget.field_type, widget.field_name, widget.field_value = kind, f"field{top}", value
            widget.rect = pymupdf.Rect(200, top, 200 + width, top + 16)
            page.add_widget(widget)

        return add

    labels = [(60, 162, "Name:", 12), (60, 182, "Member", 12), (222, 202, "Send news", 12)]
    fields = [field(pymupdf.PDF_WIDGET_TYPE_TEXT, 150, "Ada Lovelace")]
    fields += [
        field(pymupdf.PDF_WIDGET_TYPE_CHECKBOX, top, on, 16) for top, on in ((170, True), (190, False))
    ]
    assert await text_of(labels + fields) == "Name: Ada Lovelace\nMember: [x]\n[ ] Send news"


async def test_vertical_japanese_reads_down_and_leftwards(text_of):
    columns = ["春はあけぼの", "夏は夜がよい", "秋は夕暮れ"]
    items = [
        (400 - 26 * c, 150 + 18 * r, sign, 18, "japan")
        for c, text in enumerate(columns)
        for r, sign in enumerate(text)
    ]
    assert (await text_of(items)).split() == columns


@pytest.mark.parametrize(
    "text", ["שלום עולם זה PDF מספר 123 בדיקה", "مرحبا يا صديقي", "线性代数：矩阵与向量", "Теория меры"]
)
async def test_other_scripts_come_out_in_logical_order(tmp_path, read, text):
    path = make_placed(
        tmp_path / "a.pdf", [[lambda page: page.insert_htmlbox((50, 99, 600, 400), f"<p dir=auto>{text}")]]
    )
    (page,) = await read(path)
    assert (page.text, page.read_as) == (text, "text")


async def test_a_shadow_does_not_double_the_words(text_of):
    assert await text_of([(101, 201, "Welcome", 30), (100, 200, "Welcome", 30)]) == "Welcome"


async def test_long_text_is_never_cut(tmp_path, read):
    words = [f"word{index}" for index in range(3000)]
    assert (await read(make_pdf(tmp_path / "a.pdf", [" ".join(words)])))[0].text.split() == words


@given(
    st.lists(st.tuples(*[st.integers(0, 25)] * 3, st.sampled_from([8, 10, 24]), st.booleans()), max_size=60)
)
def test_layout_neither_loses_nor_repeats_a_word(places):
    runs = [
        Run(f"w{index}", 20 * x, 11 * y, 20 * x + 9 * width + 5, 11 * y + size, size, index, mono=mono)
        for index, (x, y, width, size, mono) in enumerate(places)
    ]
    text, in_order, _ = compose(PageText(1, 800, 600, tuple(runs)))
    assert Counter(in_order) == Counter(runs)
    assert Counter(text.replace("|", " ").replace("-", " ").split()) == Counter(run.text for run in runs)


async def test_a_sentence_runs_on_into_the_next_column(sheet):
    columns = [(40 + 280 * (row // 4), 200 + 10 * (row % 4), line, 8) for row, line in enumerate(PROSE)]
    assert (await sheet(columns)).text == " ".join(PROSE)


async def test_two_tables_one_above_the_other_stay_two(sheet):
    def table(top, right, rows):
        for y in (top - 12, top + 4, top + 36):
            yield lambda page, y=y: page.draw_line((70, y), (right, y), width=0.5)
        for row, cells in enumerate(rows):
            yield from ((72 + 60 * n, top + 16 * row, cell, 10) for n, cell in enumerate(cells.split()))

    ports = table(200, 240, ["Port Boats Crew", "Leith 12 40", "Hull 30 95"])
    years = table(260, 260, ["Year Cod Hake", "2030 7 9", "2031 8 4"])
    assert [part.split("\n")[0] for part in (await sheet([*ports, *years])).text.split("\n\n")] == [
        "|Port|Boats|Crew|",
        "|Year|Cod|Hake|",
    ]


async def test_numbers_on_balls_make_a_nested_list(sheet):
    items = [(60, 200, "Tides"), (85, 220, "Spring tides"), (85, 240, "Neap tides"), (60, 260, "Waves")]
    parts = [
        part
        for number, (x, y, text) in zip("1122", items, strict=True)
        for part in ((x, y - 1, number, 7), (x + 16, y, text, 12))
    ]
    assert (await sheet(parts)).text == "1. Tides\n  1. Spring tides\n  2. Neap tides\n2. Waves"


async def test_cells_that_only_a_rule_parts_stay_apart(sheet):
    rows = [("Boats", "Crews"), ("12000", "40000"), ("30000", "95000")]
    grid = [((70, 188 + 16 * n), (134, 188 + 16 * n)) for n in range(4)]
    grid += [((x, 188), (x, 236)) for x in (70, 101, 134)]
    lines = [lambda page, ends=ends: page.draw_line(*ends, width=0.5) for ends in grid]
    cells = [(72 + 31 * n, 200 + 16 * row, each[n], 10) for row, each in enumerate(rows) for n in (0, 1)]
    assert (await sheet([*lines, *cells])).text == "|Boats|Crews|\n|-|-|\n|12000|40000|\n|30000|95000|"


async def test_wide_spaces_in_justified_prose_make_no_table(sheet):
    lines = ["Northumberland harbourmasters acknowledged", "Southumberland harbourmasters acknowledged"]
    words = [
        (72 + 85 * n, 200 + 12 * row, word, 10) for row in (0, 1) for n, word in enumerate(lines[row].split())
    ]
    assert (await sheet(words)).text.split() == " ".join(lines).split()


async def test_bullets_far_from_long_items_are_no_column(sheet):
    bullets = [(72, 300 + 28 * item, "·", 11) for item in range(4)]
    lines = [(110, 300 + 14 * row, line, 11) for row, line in enumerate(PROSE)]
    text = (await sheet(sorted([*bullets, *lines], key=lambda item: item[1]))).text
    assert all(f"- {line}" in text for line in PROSE[::2])
