import subprocess
import sys

import pytest

from pagegloss.errors import InputError, StorageError
from pagegloss.files import decode_text, replacing, sweep_scratch

ENGLISH = '{"page": 1, "note": "This page explains the cache and why it matters to a student."}\r\n'
CHINESE = ["讲义", "缓存,cache", "列夫·托尔斯泰——作家", "你好，世界。今天天气很好"]
WESTERN = ["café £5 naïve", "Müller", "“quoted” text", "it’s fine, don’t", "Tbe pr1s~ner ^^ |l; w*s", ""]
CASES = [(text, encoding) for text in CHINESE for encoding in ("utf-8", "utf-8-sig", "utf-16", "gbk")]
CASES += [(text, encoding) for text in WESTERN for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")]


@pytest.mark.parametrize(("words", "encoding"), CASES)
def test_a_few_words_among_much_english_decide_the_encoding(words, encoding):
    for lines in (1, 200):
        text = ENGLISH * lines + words + ENGLISH * lines
        assert decode_text(text.encode(encoding), "a.txt") == text


def test_mixed_encodings_are_refused():
    appended_by_powershell = b"A=1\r\n" + "B=2\r\n".encode("utf-16-le")
    with pytest.raises(InputError, match=r"\.env.*UTF-8"):
        decode_text(appended_by_powershell, ".env")


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    (tmp_path / "notes").write_text("old")
    with pytest.raises(StorageError, match="disk has room"), replacing(tmp_path / "notes") as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_only_the_scratch_files_of_dead_processes_are_swept(tmp_path):
    dying = "import os, pathlib, pagegloss.files as f\n"
    dying += "with f.replacing(pathlib.Path('a')) as scratch: scratch.touch(); os._exit(0)"
    subprocess.run([sys.executable, "-c", dying], check=True)
    [orphan] = tmp_path.glob("*.part")
    (own := tmp_path / ".pagegloss-notes.part").touch()
    with replacing(tmp_path / "b") as scratch:
        scratch.touch()
        sweep_scratch(tmp_path)
        assert (orphan.exists(), scratch.exists(), own.exists()) == (False, True, True)
