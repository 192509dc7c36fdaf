"""Each test here has a quick form. STRESS=full gives the size that a release is checked at."""

import os

import pytest

from benchmarks.engine_models import Shape, write_model


@pytest.fixture
def full():
    return os.environ.get("STRESS") == "full"


@pytest.fixture(scope="session")
def tiny_model(small_model, tmp_path_factory):
    """Random weights: real llama.cpp, at many pages a second."""
    return write_model(tmp_path_factory.mktemp("model") / "tiny.gguf", Shape("qwen2"), small_model)
