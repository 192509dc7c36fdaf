import random

import pytest

from tests.reading.random_tables import as_markdown, drawn, random_cells
from tests.support.pdfs import A4, make_placed

PORTS = [
    ["Port", "Boats", "Why it matters"],
    ["Leith", "12", "It lands most of the herring that the east coast sells abroad"],
    ["Hull", "30", "Deep water"],
    ["Dover", "7", "Ferries take nearly all of its quays in the summer months"],
]


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("rules", ["all", "three", "none"])
@pytest.mark.parametrize("order", ["cell", "line", "column"])
async def test_a_table_is_read_rightly_or_with_a_doubt(tmp_path, read, order, rules, padding):
    rng = random.Random(f"{order}{rules}{padding}")
    tables = [random_cells(rng) for _ in range(6)]
    sheets = [drawn(cells, order=order, rules=rules, padding=padding) for cells in tables]
    pages = await read(make_placed(tmp_path / "a.pdf", sheets, A4), read="text", whole_page=True)
    for cells, page in zip(tables, pages, strict=True):
        assert page.text == as_markdown(cells) or (page.unsure_layout and rules != "all")
        assert sorted(page.text.replace("|-", "").replace("|", " ").split()) == sorted(
            word for row in cells for cell in row for word in cell.split()
        )


@pytest.mark.parametrize("order", ["cell", "line", "column"])
async def test_wrapped_cells_stay_in_their_rows_without_rules(sheet, order):
    reading = await sheet(drawn(PORTS, order=order, rules="none", padding=0))
    assert (reading.text, reading.unsure_layout) == (as_markdown(PORTS), False)


async def test_a_heading_of_two_lines_is_one_row(sheet):
    cells = [
        [
            "Boats that were landed in the spring of the year",
            "Crews that were paid off in the same time",
            "Port",
        ]
    ]
    cells += [["12", "40", "Leith"], ["30", "95", "Hull"]]
    assert (await sheet(drawn(cells, order="line", rules="three", padding=0))).text == as_markdown(cells)


async def test_lists_that_may_be_a_table_are_shown_or_owned_up_to(tmp_path, read):
    cells = [["Cheap", "Slow"], ["Quiet", "Small"], ["Clean", "Cold"], ["Light", "Damp"]]
    path = make_placed(tmp_path / "a.pdf", [drawn(cells, order="column", rules="none", padding=6)], A4)
    [seen], [blind] = await read(path, vision=True), await read(path)
    assert (seen.read_as, seen.unsure_layout, blind.unsure_layout) == ("image", False, True)


async def test_cells_with_no_room_between_them_raise_a_doubt(sheet):
    cells = [
        ["Port", "Boats", "Crew"],
        ["Leith", "12", "40"],
        ["Northampton", "30", "95"],
        ["Hull", "7", "9"],
    ]
    cells += [["Dover", "3", "8"], ["Poole", "14", "51"], ["Perth", "2", "5"]]
    placed = [
        (72 + 61 * c, 200 + 16 * r, cell, 10) for r, row in enumerate(cells) for c, cell in enumerate(row)
    ]
    reading = await sheet(placed)
    assert reading.text == as_markdown(cells) or reading.unsure_layout
