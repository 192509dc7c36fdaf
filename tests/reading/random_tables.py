"""Seeded tables with wrapped cells, drawn in the ways that programs draw them."""

import textwrap

from tests.reading.pages import PROSE, width

WORDS = [word.strip(",.") for word in " ".join(PROSE).split() if len(word) > 2]
SIZE, LEADING, LEFT, TOP = 10, 12, 60, 200


def random_cells(rng):
    kinds = ["name", *(rng.choice(["name", "number", "phrase", "phrase"]) for _ in range(rng.randint(1, 3)))]
    case = rng.choice([str.capitalize, str.capitalize, str.lower])

    def cell(kind):
        if kind == "number":
            return str(rng.randint(1, 999))
        return case(" ".join(rng.sample(WORDS, rng.randint(1, 2 if kind == "name" else 11))))

    header = [rng.choice(WORDS).capitalize() for _ in kinds]
    body = [[cell(kind) for kind in kinds] for _ in range(rng.randint(3, 7))]
    for row in body[1:] if len(kinds) > 2 else ():
        if rng.random() < 0.1:
            row[rng.randrange(1, len(row))] = ""
    return [header, *body]


def as_markdown(cells):
    header, *body = ("|" + "|".join(row) + "|" for row in cells)
    return "\n".join([header, "|" + "-|" * len(cells[0]), *body])


def drawn(cells, *, order, rules, padding):
    """`order` is by "cell", "line" or "column". `rules` is "all", "three" or "none"."""
    room, top, tops, placed = 480 // len(cells[0]), TOP, [], []
    for r, row in enumerate(cells):
        tops.append(top)
        stacks = [textwrap.wrap(cell, int((room - 12) / 5.3)) for cell in row]
        for c, stack in enumerate(stacks):
            placed += [(r, c, top + padding / 2 + 9 + LEADING * n, line) for n, line in enumerate(stack)]
        top += padding + LEADING * max(map(len, stacks))
    assert all(width(line, SIZE) < room for *_, line in placed)
    keys = {"cell": lambda p: p, "line": lambda p: (p[2], p[1]), "column": lambda p: (p[1], p[2])}
    heights = {"all": [*tops, top], "three": [*tops[:2], top], "none": []}[rules]
    return [
        *(lambda page, y=y: page.draw_line((LEFT - 5, y), (LEFT + 480, y), width=0.5) for y in heights),
        *((LEFT + room * c, y, line, SIZE) for _, c, y, line in sorted(placed, key=keys[order])),
    ]
