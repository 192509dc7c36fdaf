import time

import psutil
import pytest

from tests.support.jobs import deck, start_cli
from tests.support.ray_nodes import engines_under, ray_environment


@pytest.mark.real
def test_a_local_cluster_stays_on_loopback_and_dies_with_the_app(small_model, tmp_path):
    with (
        ray_environment(),
        start_cli("run", deck(tmp_path, "a", 200), LLM_PROVIDER="ray", LLAMA_MODEL=str(small_model)) as app,
    ):
        try:
            parent = psutil.Process(app.pid)
            while not any(sum(engine.cpu_times()[:2]) > 3 for engine in engines_under(parent)):
                assert app.poll() is None, app.stderr.read()
                time.sleep(0.2)
            family = parent.children(recursive=True)
            addresses = {c.laddr.ip for process in [parent, *family] for c in process.net_connections()}
            assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"} and addresses
            assert not any(word.endswith("dashboard.py") for process in family for word in process.cmdline())
        finally:
            app.kill()
        _, alive = psutil.wait_procs(family, timeout=30)
        assert [process.cmdline() for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
