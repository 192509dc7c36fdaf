import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagegloss.models.emphasis import STYLES, Emphasis, marked
from pagegloss.models.pages import PageContent
from pagegloss.tasks import task_names
from pagegloss.tasks.checks.cleaning import clean
from tests.tasks.scripted import Scripted, task

TEXT = "Spring tides come at the new moon, and neap tides at the quarters."
PAGE = PageContent(1, TEXT, emphasis=(Emphasis(0, 12, ("bold",)), Emphasis(25, 33, ("red",))))


def asked(name, page=PAGE, **options):
    return task(name, **options).first_request(page).messages[-1].content


@pytest.mark.parametrize("name", ["explain", "summarize", "flashcards"])
def test_the_model_is_told_how_words_look(name):
    assert "**Spring tides** come at the <red>new moon</red>," in asked(name)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("translate", {}),
        ("transcribe", {}),
        ("explain", {"model": "starter"}),
        ("explain", {"model": "smollm2"}),
    ],
)
def test_a_model_that_would_copy_tags_gets_only_markdown(name, options):
    assert "**Spring tides** come at the **new moon**," in asked(name, **options)


def test_an_asterisk_of_the_page_is_not_confused_with_a_mark():
    assert marked("Use Q* here", [Emphasis(4, 5, ("bold",))]) == "Use <bold>Q</bold>* here"
    assert marked("x = y", [Emphasis(4, 5, ("bold",), in_code=True)], tags=False) == "x = y"


def test_marks_that_touch_do_not_run_together():
    touching = [Emphasis(0, 2, ("bold",)), Emphasis(2, 4, ("italic",)), Emphasis(5, 7, ("red",))]
    assert marked("abcd ef", touching) == "**ab**<italic>cd</italic> <red>ef</red>"
    assert marked("abcd ef", touching, tags=False) == "**abcd ef**"


def test_copied_tags_leave_the_note_unless_they_are_its_subject():
    assert clean("At the <red>new moon</red>, see `<red>`.", TEXT) == "At the new moon, see `<red>`."
    assert clean("Write <red>so</red>.", "The <red> tag") == "Write <red>so</red>."


@given(
    st.lists(st.integers(0, len(TEXT)), unique=True, max_size=8),
    st.sampled_from(STYLES[2:]),
    st.integers(0, len(TEXT)),
)
def test_the_parts_of_a_split_page_mark_the_same_letters(places, style, cut):
    places.sort()
    page = replace(
        PAGE,
        emphasis=tuple(Emphasis(*span, (style,)) for span in zip(places[::2], places[1::2], strict=False)),
    )
    parts = page.excerpt(0, cut).marked_text() + page.excerpt(cut, len(TEXT)).marked_text()
    assert parts.replace(f"</{style}><{style}>", "") == page.marked_text()
    assert re.sub("<.*?>", "", parts) == TEXT


@pytest.mark.parametrize("name", ["explain", "transcribe"])
async def test_a_note_owns_up_to_rows_that_were_guessed(name):
    reply = (
        TEXT
        if name == "transcribe"
        else "The moon and the sun pull together at spring tides, and across at neap tides."
    )
    note = await task(name).write(replace(PAGE, unsure_layout=True), Scripted(reply))
    assert note.note.startswith(reply) and "may have been misread" in note.note


@pytest.mark.parametrize("name", task_names())
@pytest.mark.parametrize("model", ["starter", "smollm2", "gemma-4"])
def test_the_text_that_a_task_reports_is_the_text_that_it_sends(name, model):
    assert task(name, model).page_text(PAGE) in asked(name, model=model)
