import pytest

from pagegloss import Settings, process
from pagegloss.engines.server import remote_host
from pagegloss.engines.server.endpoint import Endpoint
from tests.support.fake_server import FakeServer
from tests.support.jobs import assert_notes_on_their_pages, deck, run_cli

KEY = "sk-very-secret-key"


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_loopback_ignores_proxies(server, tmp_path, monkeypatch, variable, scheme):
    with FakeServer() as proxy:
        monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{proxy.port}")
        assert_notes_on_their_pages(process(deck(tmp_path, "a", 1), settings=server.settings()))
    assert proxy.requests + proxy.probes == []


def test_nothing_from_the_environment_follows_to_a_typed_address(server, tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Secret: {KEY}")
    typed = Settings().changed(llm_provider="openai", openai_api_base=server.url)
    assert_notes_on_their_pages(process(deck(tmp_path, "a", 1), settings=typed))
    assert KEY not in repr([each.headers for each in server.requests + server.probes])


def test_a_redirect_is_not_followed(server, tmp_path):
    with FakeServer() as elsewhere:
        server.fault = lambda seen: (307, {}, {"Location": f"{elsewhere.url}/chat/completions"})
        assert run_cli("run", deck(tmp_path, "a", 1), server=server).returncode == 1
    assert elsewhere.requests == []


def test_a_key_reaches_no_message_export_or_library(tmp_path):
    with FakeServer(key=KEY) as server:
        server.fault = lambda seen: (400, {"error": f"No, {KEY}"}, {}) if seen.marker == "MARKa_2" else None
        runs = [run_cli("run", deck(tmp_path, "a", 2), "--format", "json", server=server, OPENAI_API_KEY=KEY)]
        runs.append(run_cli("run", "a.pdf", server=server, OPENAI_API_KEY=KEY + "-wrong"))
        runs.append(run_cli("doctor", server=server, OPENAI_API_KEY=KEY))
    assert [run.returncode for run in runs] == [3, 1, 0]
    assert runs[1].stderr.count("Set OPENAI_API_KEY") == 1
    assert KEY not in "".join(run.stdout + run.stderr for run in runs)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("http://localhost:8000/v1", None),
        ("http://[::1]:8000", None),
        ("http://127.0.0.2/v1", None),
        ("http://localhost.example/v1", "localhost.example"),
    ],
)
def test_which_addresses_leave_the_machine(address, host):
    assert remote_host(Settings(llm_provider="openai", openai_api_base=address)) == host
    assert remote_host(Settings(openai_api_base=address, gemini_api_key=KEY)) is None


def test_a_job_says_when_pages_leave_the_machine(server, tmp_path, monkeypatch):
    assert process(deck(tmp_path, "a", 1), settings=server.settings()).warnings == ()
    monkeypatch.setattr(Endpoint, "remote_host", "llm.example")
    assert "llm.example: they leave this machine" in process("a.pdf", settings=server.settings()).warnings[0]
