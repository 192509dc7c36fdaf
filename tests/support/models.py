"""Real models for tests. They are made once and kept beside the user's own."""

import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from pagegloss.config import Settings
from pagegloss.files import replacing


def _folder():
    return Settings().pagegloss_models / "tests"


def _build(repository, targets, convert):
    _folder().mkdir(parents=True, exist_ok=True)
    with FileLock(_folder() / "lock"):
        if not all(target.exists() for target in targets):
            from huggingface_hub import snapshot_download

            with tempfile.TemporaryDirectory(dir=_folder()) as source:
                wanted = ["*config.json", "tokenizer.json", "model.safetensors"]
                snapshot_download(repository, allow_patterns=wanted, local_dir=source)
                convert(Path(source))


def small_model_path():
    target = _folder() / "SmolLM2-135M-Instruct-Q4_0.gguf"

    def convert(source):
        from pagegloss.engines.catalogue.convert import convert

        with replacing(target) as scratch:
            convert(source, scratch, "SmolLM2-135M-Instruct", lambda done, total: None)

    _build("HuggingFaceTB/SmolLM2-135M-Instruct", [target], convert)
    return target


def vision_model_paths():
    model = _folder() / "SmolVLM-256M-Instruct-Q4_0.gguf"
    projector = _folder() / "SmolVLM-256M-Instruct-projector.gguf"

    def convert(source):
        from tests.support.smolvlm import convert

        with replacing(model) as model_scratch, replacing(projector) as projector_scratch:
            convert(source, model_scratch, projector_scratch)

    _build("HuggingFaceTB/SmolVLM-256M-Instruct", [model, projector], convert)
    return model, projector


@pytest.fixture(scope="session")
def small_model():
    """The path of SmolLM2-135M-Instruct."""
    return small_model_path()


@pytest.fixture(scope="session")
def vision_model():
    """The paths of SmolVLM-256M-Instruct and its projector."""
    return vision_model_paths()
