"""start.py's decisions, with pip replaced so that it can be made to fail. `.ci/run` runs it for real."""

import shutil
from pathlib import Path

import pytest

import start

ROOT = Path(__file__).parents[1]


@pytest.fixture
def pip(monkeypatch, tmp_path):
    class Pip(list):
        refuses = ()

        def __call__(self, *arguments):
            self.append(" ".join(arguments))
            return not any(name in self[-1] for name in self.refuses)

    for name in ("requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    monkeypatch.setattr(start, "ROOT", tmp_path)
    monkeypatch.setattr(start, "VENV", tmp_path)
    monkeypatch.setattr(start, "make_venv", lambda: None)
    monkeypatch.setattr(start, "pip_install", Pip())
    return start.pip_install


def test_it_installs_once_and_again_when_requirements_change(pip, capsys):
    start.set_up(for_tests=False)
    assert "compiles llama.cpp" in capsys.readouterr().err
    pip.clear()
    start.set_up(for_tests=False)
    assert pip == []
    with Path("requirements.txt").open("a") as requirements:
        requirements.write("six  # a comment\n")
    start.set_up(for_tests=False)
    assert pip[0].endswith(" six")
    assert start.ENGINE not in " ".join(pip)


def test_an_engine_that_cannot_be_built_leaves_the_rest_working(pip, capsys):
    pip.refuses = [start.ENGINE]
    start.set_up(for_tests=False)
    said = capsys.readouterr().err
    assert [word for word in ("CPU", "CUDA", "Metal", "llama-server") if word not in said] == []
    assert "--editable" in pip[-1]


def test_a_failed_install_is_tried_again(pip):
    pip.refuses = ["streamlit"]
    with pytest.raises(SystemExit, match="Could not install dependencies"):
        start.set_up(for_tests=True)
    pip.refuses = []
    start.set_up(for_tests=True)
    assert ["streamlit" in pip[1], "pytest" in pip[3]] == [True, True]


def test_the_bundled_example_is_the_one_in_examples():
    assert (ROOT / "app/pagegloss/lecture.pdf").read_bytes() == (ROOT / "examples/lecture.pdf").read_bytes()
