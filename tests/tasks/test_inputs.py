import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagegloss.errors import InputError
from pagegloss.tasks import Segment, Transcript, parse_glossary

SRT = "1\n00:00:01,000 --> 00:00:02,000\n<i>one</i>\ntwo\n\n7\n00:00:03,000 --> 00:00:04,500\nthree\n"
VTT = (
    "WEBVTT\n\nNOTE keep\n\nintro\n00:01.000 --> 00:02.000 line:0\n<i>one</i>\ntwo\n\n"
    "00:03.000 --> 00:04.500\nthree"
)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "text"), [("a.SRT", SRT), ("a.vtt", VTT), ("a.txt", "<i>one</i>\ntwo\n\nthree\n")]
)
def test_only_the_words_change(name, text, newline):
    text = text.replace("\n", newline)
    transcript = Transcript.parse(text, name)
    first, second = transcript.segments
    assert (first.text, second.text) == (f"<i>one</i>{newline}two", "three")
    assert "three" in first.context and "two" in second.context
    assert transcript.render([first.text, "3"]) == text.replace("three", "3")


def test_json_lines():
    record = {"id": 1, "text": "a\u2028b", "context": "c", "quality_score": 0.2}
    transcript = Transcript.parse(json.dumps(record, ensure_ascii=False) + "\n\n", "a.jsonl")
    assert transcript.segments == (Segment("a\u2028b", "c", 0.2),)
    assert json.loads(transcript.render(["好"])) == record | {"repaired": "好"}


@pytest.mark.parametrize("line", ["{", "[]", '{"text": 3}', '{"text": "a", "quality_score": 80}'])
def test_a_bad_record_is_named(line):
    with pytest.raises(InputError, match=r"Line 2 of a\.jsonl"):
        Transcript.parse('{"text": "a"}\n' + line, "a.jsonl")


@given(st.lists(st.sampled_from([*SRT.split("\n"), "\n", "\r\n", " "])), st.sampled_from(["a.srt", "a.txt"]))
def test_a_transcript_without_repairs_is_unchanged(pieces, name):
    text = "".join(pieces)
    with suppress(InputError):
        transcript = Transcript.parse(text, name)
        assert transcript.render([segment.text for segment in transcript.segments]) == text


@pytest.mark.parametrize(
    "text",
    [
        "loss,损失\nlearning rate,学习率",
        "\ufeffsep=;\r\nSource;Target\r\nloss;损失\r\n;\r\nlearning rate ; 学习率\r\n",
        "My terms\n\n术语\t译文\t备注\nloss\t损失\ta, b\nlearning rate\t学习率\n",
        "id,translation,term\n1,损失,loss\n2,学习率,learning rate\n",
        "loss，损失\nlearning rate，学习率\nloss，损失",
    ],
)
def test_glossaries_as_people_save_them(text):
    assert parse_glossary(text, "g.csv") == (("loss", "损失"), ("learning rate", "学习率"))


@pytest.mark.parametrize(("text", "cause"), [("", "no terms"), ("a,b\nc", "Line 2"), ("a,b\na,c", "second")])
def test_a_bad_glossary_is_explained(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_glossary(text, "g.csv")


_cell = st.text('xy中,"', min_size=1, max_size=6)


@given(st.dictionaries(_cell, _cell, min_size=1), st.sampled_from(",;\t"))
def test_what_a_spreadsheet_writes_is_read_back(terms, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("term", "translation"), *terms.items()])
    assert parse_glossary(file.getvalue(), "g.csv") == tuple(terms.items())
