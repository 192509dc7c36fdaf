import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagegloss.tasks import Flag, default_language, language_name
from pagegloss.tasks.cleaning import clean
from pagegloss.tasks.fidelity import check_transcription, check_translation
from pagegloss.tasks.languages import in_other_language
from pagegloss.tasks.loops import LoopFinder
from pagegloss.tasks.text import split_text


def loops(text, source=""):
    finder = LoopFinder(source)
    return any(finder.find(text[:end]) is not None for end in range(0, len(text) + 16, 16))


@pytest.mark.parametrize(
    "text",
    [
        "very " * 60,
        "模型会重复。" * 30,
        "".join(f"{n}. The agent takes an action in each state.\n" for n in range(1, 9)),
        "".join(f"Point {n * n}. The value of a state is its expected return. " for n in range(9)),
        "".join(f"Step {n * n}. The sum runs over P(s|a) for each state in the set. " for n in range(9)),
        "." * 2000,
        "| a | b |\n" * 60,
    ],
    ids=range(7),
)
def test_loops(text):
    assert loops(text)


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"Chapter {n} {'. ' * 50}{n * 11}\n" for n in range(1, 20)),
        "| a | b |\n" + "|---" * 20 + "|\n" + "| yes | yes |\n" * 8,
        "0 & 0 & 0 & 0 \\\\\n" * 8,
        "".join(f"| run {n} | 0.5 | passed |\n" for n in range(60)),
        "".join(f"|{n}|x|\n|the value of a state is its expected return|y|\n" for n in range(5)),
    ],
    ids=range(5),
)
def test_leaders_and_tables_are_not_loops(text):
    assert not loops(text)


def test_a_note_may_repeat_what_its_page_repeats():
    song = "Row the boat gently down the long stream.\n" * 6
    assert not loops(song, song)
    assert not loops("Rame doucement le long de la grande rivière.\n" * 6, song)
    assert loops(song * 4, song)


@pytest.mark.parametrize(
    ("reply", "note"),
    [
        ("thinking</think>\n\nNote", "Note"),
        ("Note</think>", "Note"),
        ("<page>\nNote\n<page>", "Note"),
        ("```\nNote\n```", "Note"),
        ("```markdown\nA\n```py\nx\n```\nB\n```", "A\n```py\nx\n```\nB"),
        ("```python\nx\n```", None),
        ("```\nx\n```\nbecomes\n```\ny\n```", None),
    ],
)
def test_cleaning(reply, note):
    assert clean(reply) == (note or reply)


def test_a_page_about_think_tags_keeps_them():
    text = "Models end reasoning with </think> and then answer."
    assert clean(text, text) == text


@pytest.mark.parametrize(
    ("source", "note"),
    [("1,234.5 m", "1.234,5 m"), ("12 000", "12,000"), ("3.5 million", "350万"), ("12月25日", "25 December")],
)
def test_numbers_may_be_written_another_way(source, note):
    assert check_translation(note, source, ()) == {}


def test_invented_numbers_and_lost_list_items_are_faults():
    assert Flag.TEXT_ADDED in check_transcription("Lines were added: 10", "Lines were added")
    assert check_transcription("1. Lines were added", "Lines were added") == {}
    assert Flag.TEXT_LOST in check_translation("- un\n- deux", "• one\n• two\n• three", ())


def test_terms_in_the_original_are_not_the_wrong_language():
    assert not in_other_language("马尔可夫决策过程 Markov decision process 由状态 state 组成。", "Chinese")


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("Chinese", ["zh", "zh-CN", "zh_Hans", "中文", " chinese ", "Chinese (Simplified)"]),
        ("Traditional Chinese", ["zh-TW", "繁體中文"]),
        ("German", ["de", "Deutsch", "德语", "GERMAN"]),
        ("plain Scots", ["plain Scots"]),
    ],
)
def test_language_names(name, spellings):
    assert {language_name(spelling) for spelling in [name, *spellings]} == {name}


@pytest.mark.parametrize(("value", "name"), [("zh_CN.UTF-8", "Chinese"), ("C.UTF-8", "English")])
def test_the_default_language_follows_the_locale(monkeypatch, value, name):
    for variable in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LC_CTYPE", "LANG"):
        monkeypatch.setenv(variable, value)
    assert default_language() == name


@given(st.text("ab .。\n\r", max_size=300), st.integers(1, 80))
def test_splitting_loses_nothing(text, limit):
    parts = split_text(text, limit)
    assert "".join(parts) == text
    assert max(map(len, parts)) <= limit


def test_every_flag_can_be_traced_to_its_template():
    values = dict.fromkeys(["language", "numbers", "terms", "pages", "before", "after"], "x")
    assert [Flag.parse(flag.format(**values))[0] for flag in Flag] == list(Flag)
