"""What the real OCR makes of scans and of the layers that they come with."""

import io

import pymupdf
import pytest
from PIL import ImageFilter

from tests.scans.samples import (
    TEXT,
    flat,
    garbled,
    reader_of,
    reading_of,
    saved,
    scanned,
    typeset,
    with_layer,
)

pytestmark = pytest.mark.real

RUSSIAN = "Комитет соберётся на следующей неделе,\nчтобы обсудить новую библиотеку и её будущее."
KOREAN = "위원회는 다음 주에 다시 모여\n새 도서관의 예산을 논의합니다."
VIETNAMESE = (
    "Ủy ban sẽ họp lại vào tuần tới để bàn về\nthư viện mới và việc tìm nguồn tiền cho nó\ntừ ngày ký."
)
GREEK = "Η επιτροπή θα συνεδριάσει ξανά την επόμενη\nεβδομάδα για να συζητήσει τη νέα βιβλιοθήκη."
LETTER = "本公司于2029年取得银行借款\n借款金额为7,300万元，期限五年"


@pytest.mark.parametrize("turn", [0, 90, 180, 270, 3])
async def test_a_scan_is_read_upright(tmp_path, turn):
    reading = await reading_of(scanned(typeset(TEXT), turn), tmp_path)
    assert (flat(reading.text), reading.turn, reading.unread) == (flat(TEXT), turn // 90 * 90, ())


async def test_each_word_has_its_own_place(tmp_path):
    original = typeset(TEXT)
    reading = await reading_of(scanned(original), tmp_path)
    for word, true in zip(reading.words, original.get_text("words"), strict=True):
        assert word.text == true[4]
        assert [word.area[0] * 500, word.area[2] * 500] == pytest.approx([true[0], true[2]], abs=2.5)
        assert true[1] < (word.area[1] + word.area[3]) / 2 * 300 < true[3]


async def test_blank_and_faint_scans_are_told_apart(tmp_path):
    assert (await reading_of(scanned(typeset("")), tmp_path)).blank
    pixels = typeset(TEXT).get_pixmap(dpi=150)
    pixels.tint_with(0xD8D8D8, 0xF0F0F0)
    faint = typeset("")
    faint.insert_image(faint.rect, pixmap=pixels)
    assert flat((await reading_of(faint, tmp_path)).text) == flat(TEXT)


@pytest.mark.parametrize(
    "text",
    [
        "Größere Städte prüfen die Gebühren\nL'été prochain, où ça sera possible",
        "一二三川小儿八门，是当前的重要问题之一。",
    ],
    ids=["accents", "few strokes"],
)
async def test_legible_writing_is_never_called_unread(tmp_path, text):
    reading = await reading_of(scanned(typeset(text)), tmp_path)
    assert (flat(reading.text), reading.unread) == (flat(text), ())


@pytest.mark.parametrize("text", [RUSSIAN, KOREAN, VIETNAMESE, GREEK], ids=["ru", "ko", "vi", "el"])
async def test_writing_that_ocr_lacks_letters_for_is_unread_and_never_sent_in_part(tmp_path, text):
    path = saved(scanned(typeset(f"Office of the Library Committee\n\n{text}")), tmp_path / "a.pdf")
    page = await (await reader_of(path)).read(1)
    assert (page.text, page.unread_writing) == ("Office of the Library Committee", True)


@pytest.mark.parametrize("body", ["blurred print", "bars and rules"])
async def test_a_letter_of_which_only_the_letterhead_is_legible_says_so(tmp_path, body):
    page = typeset("Office of the Library Committee", (595, 842))
    if body == "blurred print":
        picture = typeset(f"{flat(TEXT)}. " * 9, (595, 300), 11).get_pixmap(dpi=100).pil_image()
        picture.filter(ImageFilter.GaussianBlur(2.6)).save(blurred := io.BytesIO(), "PNG")
        page.insert_image((0, 150, 595, 450), stream=blurred.getvalue())
    else:
        for row in range(8):
            page.draw_line((60, 200 + 20 * row), (300 + 25 * row, 200 + 20 * row), width=1 + row)
    reading = await reading_of(scanned(page), tmp_path)
    assert (reading.whole_text, bool(reading.unread)) == (
        "Office of the Library Committee",
        body == "blurred print",
    )


async def test_an_illegible_scan_goes_as_an_image_or_fails_by_name(tmp_path):
    path = saved(scanned(typeset(RUSSIAN)), tmp_path / "a.pdf")
    assert "cannot read the writing" in (await (await reader_of(path)).read(1)).error
    page = await (await reader_of(path, vision=True)).read(1)
    assert (page.read_as, page.text) == ("image", "")


@pytest.mark.parametrize("text", [TEXT, LETTER, RUSSIAN], ids=["en", "zh", "ru"])
async def test_a_good_layer_is_kept(tmp_path, text):
    reading = await reading_of(with_layer(typeset(text)), tmp_path)
    assert ("".join(reading.text.split()), reading.ocr, reading.unread) == ("".join(text.split()), None, ())


@pytest.mark.parametrize(
    ("text", "changes", "under"),
    [(LETTER, {"7,": "孔"}, False), (LETTER, {"300": "800"}, True), (TEXT, {"grind": "gnnd"}, False)],
    ids=["plausible", "under the picture", "one word"],
)
async def test_a_wrong_layer_is_replaced_and_recorded(tmp_path, text, changes, under):
    reading = await reading_of(with_layer(typeset(text), changes, under), tmp_path)
    assert "".join(reading.text.split()) == "".join(text.split())
    assert reading.ocr.replaces
    assert any(wrong in part.text for part in reading.left_out for wrong in changes.values())


async def test_junk_is_not_sent_beside_the_image(tmp_path):
    path = saved(with_layer(typeset(LETTER), {"7,": "孔"}), tmp_path / "a.pdf")
    page = await (await reader_of(path, "image", vision=True)).read(1)
    assert page.image
    assert "7,300" in page.text


async def test_a_replaced_layer_keeps_the_lines_that_ocr_cannot_read(tmp_path):
    original = typeset(f"{TEXT}\nThe survey counted 4180 lakes\nОтчёт о работе комитета")
    reading = await reading_of(with_layer(original, {"4180": "4l8O"}), tmp_path)
    assert flat(reading.text).endswith("4180 lakes Отчёт о работе комитета")


async def test_a_garbled_layer_is_never_sent(tmp_path):
    assert "Sjwfst" in (await reading_of(garbled(TEXT), tmp_path, "text")).text
    assert flat((await reading_of(garbled(TEXT), tmp_path)).text) == flat(TEXT)
    assert (await reading_of(garbled(TEXT), tmp_path, "image")).text == ""


async def test_odd_text_that_is_really_there_stays_text(tmp_path):
    text = "Zwykly chrzaszcz wyjezdza przez puszcze, jezyk wykrzywia"
    reading = await reading_of(typeset(text, points=12), tmp_path)
    assert (reading.text, reading.ocr) == (text, None)


async def test_words_drawn_as_curves_join_the_typed_ones(tmp_path):
    svg = typeset(TEXT).get_svg_image(text_as_path=True)
    page = pymupdf.open("pdf", pymupdf.open("svg", svg.encode()).convert_to_pdf())[0]
    page.insert_text((40, 45), "Typed title", fontsize=24)
    reading = await reading_of(page, tmp_path)
    assert (flat(reading.whole_text), reading.ocr.replaces) == (f"Typed title {flat(TEXT)}", False)


async def test_a_sideways_scan_is_read_in_spite_of_an_upright_stamp(tmp_path):
    lines = [f"In year {year} the river carried much more sand down to the sea" for year in range(11, 23)]
    page = scanned(typeset("\n".join(lines), points=14), 90)
    page.insert_text((20, page.rect.height - 10), "Copy of the town archive", fontsize=8)
    assert flat(" ".join(lines)) in flat((await reading_of(page, tmp_path)).text)


async def test_an_unnamed_letter_is_read_from_the_page(tmp_path):
    page = garbled("The quarry lies below the glacier", b"1 beginbfchar <71> <fffd> endbfchar")
    reading = await reading_of(page, tmp_path)
    assert (reading.text, reading.ocr) == ("The quarry lies below the glacier", None)


async def test_ocr_can_be_asked_for(tmp_path):
    reading = await reading_of(typeset(TEXT), tmp_path, "ocr")
    assert (flat(reading.text), reading.by_ocr) == (flat(TEXT), True)


async def test_small_print_on_a_large_sheet_is_read_whole_across_tiles(tmp_path):
    sheet = typeset("", (1700, 1500))
    lines = [f"Notice {number} concerns the harbour and its pilots" for number in range(100, 124)]
    for index, line in enumerate(lines):
        sheet.insert_text((30 + 62 * index, 40 + 60 * index), line, fontsize=6)
    reading = await reading_of(scanned(sheet, dpi=200), tmp_path)
    assert sorted(line.text for line in reading.ocr.lines) == lines


@pytest.mark.parametrize("font", ["helv", "tiit", "cour"])
@pytest.mark.parametrize("shift", [b"0042", b"0024"])
async def test_one_garbled_word_in_a_sound_line_is_noticed(tmp_path, font, shift):
    page = garbled("Limestone", b"1 beginbfrange <41> <7a> <%b> endbfrange" % shift, font)
    page.insert_text((140, 76), "dissolves slowly in the acid of the rain", fontsize=16, fontname="tibo")
    reading = await reading_of(page, tmp_path)
    assert flat(reading.text) == "Limestone dissolves slowly in the acid of the rain"


@pytest.mark.parametrize("font", ["helv", "tiit", "cour"])
@pytest.mark.parametrize(
    ("word", "codes"),
    [
        ("K", b"1 beginbfchar <4b> <0053> endbfchar"),
        ("kg", b"2 beginbfchar <6b> <0064> <67> <0061> endbfchar"),
        ("DNA", b"3 beginbfchar <44> <0065> <4e> <0064> <41> <006f> endbfchar"),  # "edo" is a word
        ("742", b"1 beginbfrange <30> <38> <0031> endbfrange"),
        ("42", b"2 beginbfchar <34> <5c71> <32> <6c34> endbfchar"),
    ],
)
async def test_a_few_misnamed_letters_are_read_from_the_page(tmp_path, font, word, codes):
    page = garbled(word, codes, font)
    rest = "was all that the label on the crate said"
    page.insert_text((46 + pymupdf.get_text_length(word, font, 16), 76), rest, fontsize=16, fontname="tibo")
    reading = await reading_of(page, tmp_path)
    assert (flat(reading.text), reading.by_ocr) == (f"{word} {rest}", True)
    assert [part.reason for part in reading.left_out] == ["junk_layer"]


async def test_swapped_digits_in_a_sound_font_are_put_right(tmp_path):
    text = "The quarry shipped 3,700 tonnes of limestone in May"
    page = garbled(text, b"2 beginbfchar <33> <0037> <37> <0033> endbfchar")
    assert "7,300" in (await reading_of(page, tmp_path, "text")).text
    assert (await reading_of(page, tmp_path)).text == text


async def test_misnamed_letters_that_ocr_cannot_read_are_owned_up_to(tmp_path):
    page = garbled("Quay", b"1 beginbfrange <41> <7a> <0410> endbfrange")
    page.insert_text((84, 76), "was all that the label on the crate said", fontsize=16, fontname="tibo")
    reading = await reading_of(page, tmp_path)
    assert reading.unread or reading.text.startswith("Quay")
