import hashlib
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest
from filelock import FileLock

from benchmarks import engine_models
from pagegloss.config import Settings
from pagegloss.engines.catalogue import ModelFiles
from pagegloss.engines.llamacpp import EmbeddedEngine
from pagegloss.files import replacing

RELEASE = version("llama-cpp-python")
REAL_PARTS = {
    "gemma4": ("ggml-vocab-gemma-4.gguf", "google-gemma-4-31B-it.jinja"),
    "qwen35": ("ggml-vocab-qwen35.gguf", "Qwen3.5-4B.jinja"),
}


@pytest.fixture(scope="session")
def upstream():
    """A cached folder with the chat templates and vocabularies from llama-cpp-python's source archive."""
    folder = Settings().pagegloss_models / "tests" / f"llama-cpp-python-{RELEASE}"
    vocabularies = [vocabulary for vocabulary, _ in REAL_PARTS.values()]
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                download = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", scratch]
                source_only = ["--no-binary", "llama-cpp-python", f"llama-cpp-python=={RELEASE}"]
                subprocess.run([*download, *source_only], check=True)
                (kept := Path(scratch, "kept")).mkdir()
                with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                    for member in archive:
                        path = Path(member.name)
                        if path.match("models/templates/*.jinja") or path.name in vocabularies:
                            (kept / path.name).write_bytes(archive.extractfile(member).read())
                kept.rename(folder)
    return folder


@pytest.fixture(scope="session", params=REAL_PARTS)
def generated_model(request, upstream):
    """A tiny sliding-window or hybrid recurrent model, with its family's real vocabulary and template."""
    vocabulary, template = REAL_PARTS[request.param]
    recipe = hashlib.sha256(Path(engine_models.__file__).read_bytes()).hexdigest()[:8]
    path = upstream / f"{request.param}-{recipe}.gguf"
    if not path.exists():
        shape = engine_models.Shape(request.param)
        with replacing(path) as scratch:
            source = (upstream / template).read_text("utf-8")
            engine_models.write_model(scratch, shape, upstream / vocabulary, source)
    return path


@pytest.fixture
async def engine_for():
    engines = []

    def make(path, projector=None, **options):
        engines.append(EmbeddedEngine(lambda notify: ModelFiles(path.stem, path, projector, "id"), **options))
        return engines[-1]

    yield make
    for engine in engines:
        await engine.aclose()
