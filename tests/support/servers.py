"""Real llama-server and Ollama processes on loopback."""

import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import httpx2
import pytest

from pagegloss import Settings
from pagegloss.engines.llamacpp.machine import usable_cores


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RealServer:
    def __init__(self, command, port, log, health, variables=None):
        self.root, self.log = f"http://127.0.0.1:{port}", log
        self._command, self._health = list(map(str, command)), health
        self.environment = os.environ | (variables or {})

    def settings(self, **arguments):
        return Settings(llm_provider="openai", openai_api_base=f"{self.root}/v1", **arguments)

    def get(self, path):
        return httpx2.get(self.root + path, trust_env=False, timeout=60)

    def busy_slots(self):
        return sum(slot["is_processing"] for slot in self.get("/slots").json())

    @contextmanager
    def watching_slots(self):
        counts, done = [], threading.Event()

        def watch():
            while not done.wait(0.05):
                counts.append(self.busy_slots())

        (thread := threading.Thread(target=watch)).start()
        try:
            yield counts
        finally:
            done.set()
            thread.join()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self._command, env=self.environment, stdout=log, stderr=log)
        while self.process.poll() is None:
            with suppress(httpx2.TransportError):
                if self.get(self._health).is_success:
                    return self
            time.sleep(0.1)
        raise RuntimeError(self.log.read_text(errors="replace")[-2000:])

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(20)
        self.process.kill()
        self.process.wait()


def llama_server(folder, *arguments, path=None):
    port = free_port()
    command = [path or program("llama-server"), "--host", "127.0.0.1", "--port", port, *arguments]
    return RealServer(command, port, folder / "llama-server.log", "/health")


@contextmanager
def ollama(folder, model, context=None, path=None):
    """Serves the model under the name "small"."""
    port, path = free_port(), path or program("ollama")
    variables = {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1", "HOME": str(folder)}
    variables |= {"OLLAMA_CONTEXT_LENGTH": str(context)} if context else {}
    recipe = f'FROM "{model}"\nPARAMETER num_thread {usable_cores()}\n'
    (folder / "Modelfile").write_text(recipe, encoding="utf-8")
    with RealServer([path, "serve"], port, folder / "ollama.log", "/", variables) as server:
        create = [path, "create", "small", "-f", folder / "Modelfile"]
        subprocess.run(create, env=server.environment, check=True, capture_output=True)
        yield server
