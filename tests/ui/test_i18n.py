import ast
import contextvars
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pagegloss.ui
from pagegloss.tasks import Flag
from pagegloss.ui import i18n
from tests.support.jobs import deck
from tests.ui.tab import Tab, written


def in_chinese(text):
    return contextvars.copy_context().run(lambda: (i18n.speak("zh-TW"), i18n.message(text))[1])


def test_every_text_is_translated_and_no_translation_is_unused():
    trees = [ast.parse(path.read_bytes()) for path in Path(pagegloss.ui.__file__).parent.rglob("*.py")]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    texts = {call.args[0].value for call in calls if getattr(call.func, "id", "") == "t"}
    assert texts == set(i18n.catalogue("interface"))


@pytest.mark.parametrize("name", ["interface", "messages"])
def test_translations_use_only_the_values_they_are_given(name):
    for english, chinese in i18n.catalogue(name).items():
        assert set(re.findall("{.*?}", chinese)) <= set(re.findall("{.*?}", english))


def test_every_flag_is_translated():
    assert [flag for flag in Flag if flag not in i18n.catalogue("messages")] == []


def test_a_message_is_translated_sentence_by_sentence():
    text = "{a}.pdf is empty. Something new. The note is not in French."
    assert in_chinese(text) == "{a}.pdf 是空文件。Something new. 笔记不是用法语写的。"


@given(st.text("xyz .!?\n{}"))
def test_what_has_no_translation_is_kept(text):
    assert in_chinese(text) == text


@pytest.mark.parametrize("view", ["start", "watch", "read", "review", "library", "repair", "doctor"])
def test_every_screen_speaks_chinese(server, tmp_path, view):
    written(deck(tmp_path, pages=1))
    tab = Tab(view=view, lang="zh")
    assert tab.widget("slider", "LLM总并发页数")
    labels = [node.label for node in tab.app.main if getattr(node, "label", "")]
    assert [label for label in labels if label.isascii()] == []
