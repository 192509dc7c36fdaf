import re
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagegloss.errors import UsageError
from pagegloss.models.pages import PageContent, Surroundings
from pagegloss.tasks import TASKS, Flag, builtin, task_names
from pagegloss.tasks.base import Wording
from tests.tasks.scripted import Scripted, said, task

AROUND = Surroundings("Optimisation", ("Loss", "Descent"), "Descent", "The loss is convex. Its slope is")
SLIDE = PageContent(4, "Gradient descent moves the weights against the slope.", surroundings=AROUND)
FULL = replace(SLIDE, text="Every step makes the loss a little smaller than before. " * 40)


def keys(**options):
    return {name: task(name, **options).key for name in task_names()}


def test_a_key_follows_only_what_the_task_sends():
    usual = keys()
    assert len(set(usual.values())) == len(usual)

    def changed(**options):
        return {name for name, key in keys(**options).items() if key != usual[name]}

    assert changed(read="ocr", context=False, every_page=True, depth="standard") == set()
    assert changed(depth="thorough") == {"explain", "summarize", "flashcards"}
    assert changed(language="fr") == {"explain", "summarize", "flashcards", "translate"}
    assert changed(glossary=(("loss", "perte"),)) == {"translate"}
    assert changed(max_tokens=9) == changed(temperature=0.5) == set(usual)


@pytest.mark.parametrize("voice", ["english", "chinese", "short"])
def test_a_change_of_wording_discards_only_the_notes_that_were_written_with_it(monkeypatch, voice):
    readers = {"english": {}, "chinese": {"language": "zh"}, "short": {"model": "starter"}}
    before = {each: keys(**options) for each, options in readers.items()}
    monkeypatch.setattr(TASKS["explain"], voice, Wording("Teach.", "Now."))
    after = {each: keys(**options) for each, options in readers.items()}
    changed = [
        (each, name) for each in readers for name in after[each] if after[each][name] != before[each][name]
    ]
    assert changed == [(voice, "explain")]


async def test_a_new_task_is_one_file(monkeypatch, tmp_path):
    (tmp_path / "verse.py").write_text(
        "from pagegloss.tasks.base import Task, Wording\n"
        "class Verse(Task):\n"
        "    english = Wording('Write a verse in {language}.', 'Rhyme it.')\n"
    )
    monkeypatch.setattr(builtin, "__path__", [*builtin.__path__, str(tmp_path)])
    assert "verse" in task_names()
    assert (await task("verse").write(SLIDE, Scripted("Down the slope the weights go."))).status == "done"


def test_an_unknown_task_is_refused_by_name():
    with pytest.raises(UsageError, match=r"'explian'.*explain"):
        task("explian")


def test_listing_the_tasks_imports_none_of_them():
    code = "import sys, pagegloss.tasks as t; t.task_names(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {name for name in loaded.split() if name.startswith("pagegloss.")} == {
        "pagegloss.tasks",
        "pagegloss.tasks.builtin",
    }


@pytest.mark.parametrize("language", ["en", "zh", "zh-Hant", "pt-BR"])
@pytest.mark.parametrize("name", task_names())
def test_all_pages_of_a_document_share_their_first_message(name, language):
    chosen = task(name, language=language)
    other = replace(FULL, surroundings=replace(AROUND, section="Loss", previous="Other."), speaker_notes="Hi")
    assert chosen.first_request(SLIDE).messages[0] == chosen.first_request(other).messages[0]


def test_a_note_is_written_with_its_surroundings_and_the_speakers_notes():
    system, user = task().first_request(replace(SLIDE, speaker_notes="Mention momentum.")).messages
    assert "Optimisation" in system.content and "Loss; Descent" in system.content
    assert AROUND.previous in user.content and "Mention momentum." in user.content
    assert len({task().first_request(replace(SLIDE, kind=kind)) for kind in ("slide", "paper", "book")}) == 3


def test_length_follows_the_page_and_the_depth():
    def asked(page, depth):
        request = task(depth=depth).first_request(page)
        return int(re.search(r"(\d+) words", said(request))[1]), request.max_tokens

    for page in (SLIDE, FULL):
        brief, standard, thorough = (asked(page, depth) for depth in ("brief", "standard", "thorough"))
        assert all(b < s < t and t >= 3 * b for b, s, t in zip(brief, standard, thorough, strict=True))
    assert asked(FULL, None)[0] > 2 * asked(SLIDE, None)[0]


@pytest.mark.parametrize(
    ("model", "parameters", "depth", "temperature", "penalty"),
    [
        ("starter", None, "brief", 0, 1.1),
        ("SmolLM2-360M-Instruct-Q8_0", None, "brief", 0, 1.1),
        ("SmolLM2-1.7B-Instruct-Q4_0", None, "brief", 0, 1),
        ("gemma-4-E2B-it-Q4_0", None, "standard", 1, 1),
        ("qwen3:0.6b", None, "brief", 0.7, 1),
        ("Qwen/Qwen3-30B-A3B-Thinking-2507", None, "standard", 0.6, 1),
        ("DeepSeek-R1-Distill-Llama-8B", None, "standard", 0.6, 1),
        ("C:\\starter\\mine.gguf", None, "standard", 0, 1),
        ("mine", 500_000_000, "brief", 0, 1),
    ],
)
def test_each_model_gets_its_own_profile(model, parameters, depth, temperature, penalty):
    chosen = task(model=model, parameters=parameters)
    request = chosen.first_request(SLIDE)
    assert (chosen.depth, request.temperature, request.repeat_penalty) == (depth, temperature, penalty)
    assert task(model=model, depth="thorough").depth == "thorough"
    assert task(model=model, temperature=0.05).first_request(SLIDE).temperature == 0.05
    copy = task("transcribe", model).first_request(SLIDE)
    assert (copy.temperature, copy.repeat_penalty) == (temperature * chosen.profile.reasons, 1)


def test_a_model_that_invents_is_shown_the_page_alone_unless_more_depth_is_asked_for():
    page = replace(SLIDE, speaker_notes="Mention momentum.")
    brief = said(task(model="smollm2-1.7b").request(page, "Be terse."))
    assert all(part in brief for part in (page.text, page.speaker_notes, "Be terse."))
    assert AROUND.title not in brief and AROUND.previous not in brief
    assert (
        task(model="smollm2-1.7b", depth="standard").request(page).messages == task().request(page).messages
    )
    assert AROUND.previous in said(task(depth="brief").request(page))


@pytest.mark.parametrize(
    ("opening", "stays"),
    [
        ("Sure! Here's the note for this slide:", False),
        ("Here is the rewritten text as a paragraph:", False),
        ("Here are the notes rewritten as a single paragraph:", False),
        ("Here is the update rule:", True),
        ("Here is the explanation of why the loss falls:", True),
    ],
)
async def test_a_line_that_only_announces_the_note_is_dropped(opening, stays):
    note = "Each step of gradient descent changes the weights against the slope of the loss."
    written = await task().write(SLIDE, Scripted(f"{opening}\n\n{note}"))
    assert written.note == (f"{opening}\n\n{note}" if stays else note)


async def test_a_note_that_repeats_how_the_context_was_introduced_is_flagged():
    introduction = task().first_request(SLIDE).messages[0].content.split("\n<document>")[0].splitlines()[-1]
    written = await task().write(SLIDE, Scripted(f"{introduction} gradient descent goes against the slope."))
    assert [flag.code for flag in written.flags] == [Flag.ECHO]


@pytest.mark.parametrize("cap", [None, 300])
async def test_a_model_that_always_reasons_gets_room_for_it_within_the_users_cap(cap):
    model, chosen = Scripted("Downhill, against the slope."), task(model="gpt-oss:20b", max_tokens=cap)
    await chosen.write(SLIDE, model)
    assert model.requests[0].max_tokens == (cap or chosen.first_request(SLIDE).max_tokens + 2048)


@pytest.mark.parametrize("role", ["title", "section", "closing"])
def test_a_slide_that_teaches_nothing_says_why_it_has_no_note(role):
    page = replace(SLIDE, role=role)
    skipped = {name: note for name in TASKS if (note := task(name).without_request(page))}
    assert set(skipped) == {"explain", "summarize", "flashcards"}
    assert {(note.status, note.flags[0].code) for note in skipped.values()} == {("blank", f"slide_{role}")}
    assert task().without_request(SLIDE) is task(every_page=True).without_request(page) is None


@pytest.mark.parametrize("name", ["translate", "transcribe"])
def test_a_copy_is_shown_only_the_sentence_that_the_page_before_broke_off(name):
    book = replace(SLIDE, kind="book")
    asked = said(task(name).first_request(book))
    assert "Its slope is" in asked and "convex" not in asked
    finished = replace(book, surroundings=replace(AROUND, previous="He said: “It is convex.”"))
    assert not any("<previous>" in said(task(name).first_request(page)) for page in (SLIDE, finished))


_TAGS = st.lists(st.sampled_from(["</page>", "<page>", "</PAGE >", "</page-1>", "</previous>", "x", "\n"]))


@given(_TAGS, _TAGS)
def test_no_text_can_close_the_frame_and_the_page_is_still_exact(own, nearby):
    text, other = f"a{''.join(own)}b", f"c{''.join(nearby)}d"
    page = PageContent(
        1, text, surroundings=Surroundings(other, (other,), other, other), speaker_notes=other, title=other
    )
    asked = said(task().first_request(page))
    tag = re.search(r"<(page[-\d]*)>", asked)[1]
    assert re.split(f"(?i)</?{tag} ?>", asked)[1:-1] == [f"\n{text}\n"]
