import random
import string

import pytest
import typst

from pagegloss.reading import document, layer
from pagegloss.reading.access import PdfFile
from pagegloss.reading.fragments import Fragment
from pagegloss.reading.garbled import doubtful
from pagegloss.reading.runs import run_of
from tests.scans.samples import garbled, saved

PROSE = "The committee will meet again next week to discuss how the new library should be paid for."


def is_doubted(text):
    line = [Fragment(text, [0], [500], 100, 10, "Times")]
    return bool(doubtful(line, [run_of(line)]))


@pytest.mark.parametrize(
    "text",
    [
        PROSE,
        "Der Ausschuss trifft sich nächste Woche wieder, um über die neue Bibliothek zu sprechen.",
        "Le comité se réunira la semaine prochaine pour discuter de la nouvelle bibliothèque.",
        "Комитет соберётся на следующей неделе, чтобы обсудить новую библиотеку.",
        "委员会将于下周再次开会，讨论新图书馆的经费问题。",
        "委員會將於下週再次開會，討論新圖書館的經費問題。",
        "委員会は来週また集まり、新しい図書館の費用について話し合う。",
    ],
)
def test_real_languages_raise_no_doubt(text):
    assert not is_doubted(text)


def test_wrong_mappings_raise_doubt():
    rng = random.Random(0)
    letters = string.ascii_lowercase
    shuffled = [PROSE.translate(str.maketrans(letters, "".join(rng.sample(letters, 26)))) for _ in range(50)]
    shifted = ["".join(c if c == " " else chr(ord(c) + by) for c in PROSE) for by in (-29, -3, -1, 1, 2, 3)]
    recoded = ["Комитет соберется на следующей неделе".encode("cp1251").decode("latin-1"), "\ufffd" * 30]
    recoded.append("委员会将于下周再次开会讨论新图书馆的经费问题".encode().decode("gbk", "ignore"))
    assert [text for text in shifted + recoded if not is_doubted(text)] == []
    # By chance, a shuffle of so short a text can keep the common letters common.
    assert sum(map(is_doubted, shuffled)) >= 48


@pytest.mark.parametrize("font", ["Libertinus Serif", "New Computer Modern", "DejaVu Sans Mono"])
@pytest.mark.parametrize(
    "look", ["{}", "_{}_", "*{}*", "#smallcaps[{}]", '#text(number-type: "old-style")[{}]']
)
def test_sound_fonts_have_no_misnamed_letters(tmp_path, font, look):
    lines = [look.format(text) for text in (f"{PROSE} 1234567890", "vs", "B 17")]
    source = f'#set text(font: "{font}")\n' + "\n#pagebreak()\n".join(lines)
    (path := tmp_path / "a.pdf").write_bytes(typst.compile(source.encode()))
    file = PdfFile.of(path, path.name, None)
    assert [run.text for page in (1, 2, 3) for run in layer.read(file, page).runs if run.misnamed] == []
    document.close(file.path)


@pytest.mark.parametrize("name", ["#BA#DA#CC#E5", "#E9#BB#91#E4#BD#93"])
def test_a_font_with_a_chinese_name_is_checked_too(tmp_path, name):
    page = garbled("742", b"1 beginbfrange <30> <38> <0031> endbfrange")
    page.parent.xref_set_key(page.get_fonts()[0][0], "BaseFont", f"/{name}")
    file = PdfFile.of(saved(page, tmp_path / "a.pdf"), "a.pdf", None)
    [[fragment]] = layer.layer_of(file, 1).lines.values()
    assert fragment.heavy  # the name is Hei's
    assert [run.misnamed for run in layer.read(file, 1).runs] == [(0, 1, 2)]
    document.close(file.path)
