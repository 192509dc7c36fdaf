from pathlib import Path

import pytest

from tests.support.fake_server import FakeServer
from tests.support.jobs import run_cli


def line_with(text, word):
    return next(line for line in text.splitlines() if word in line)


def test_it_shows_sources_the_server_and_advice_that_does_nothing():
    Path(".env").write_text("CONCURRENCY=16\nLLAMA_PARALLEL=1\nCONCURENCY=2\n")
    with FakeServer("llama-server", slots=4, context=4096) as server:
        done = run_cli("doctor", server=server)
    assert done.returncode == 0
    assert line_with(done.stdout, "CONCURRENCY").split() == ["CONCURRENCY", "16", ".env"]
    assert line_with(done.stdout, "LLM_PROVIDER").endswith("environment")
    for said in [
        "4 slots",
        "share 4,096 tokens",
        "LLAMA_ARG_N_PARALLEL",
        "mean CONCURRENCY?",
        "tokens a second",
    ]:
        assert said in done.stdout


def test_a_fault_comes_with_its_remedy(server):
    server.stop()
    done = run_cli("doctor", server=server)
    assert (done.returncode, "Start the server" in done.stdout) == (1, True)


def test_it_downloads_nothing(tmp_path):
    done = run_cli("doctor", PAGEGLOSS_MODELS=str(tmp_path / "models"))
    assert (done.returncode, "has not been downloaded" in done.stdout) == (0, True)


@pytest.mark.real
def test_the_embedded_engine_tells_of_its_gpu(small_model):
    done = run_cli("doctor", "--model", small_model, LLAMA_N_GPU_LAYERS="0")
    assert (done.returncode, "CPU threads" in line_with(done.stdout, "GPU:")) == (0, True)
    assert "tokens a second" in done.stdout
