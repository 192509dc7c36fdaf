"""llama-server and Ollama as a careful user would run them, and a bare client to drive them."""

import asyncio
import base64
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import httpx2
import openai
import psutil

from benchmarks.engine import Run, timed
from pagegloss.engines.catalogue import ModelFiles
from pagegloss.engines.llamacpp.machine import usable_cores
from pagegloss.models import Request, Usage

_MODEL_NAME = "benchmark"


@dataclass(frozen=True)
class Server:
    url: str
    pid: int


def memory_of(pid: int) -> int:
    """Resident bytes of a process and its descendants."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
    return total


@contextmanager
def llama_server(program: Path, files: ModelFiles, slots: int | None, slot_tokens: int) -> Iterator[Server]:
    """Freshly loaded, with an empty cache. No `slots` means the server's own defaults."""
    port = _free_port()
    command = [program, "-m", files.path, "--host", "127.0.0.1", "--port", port, "-t", usable_cores()]
    if slots:
        command += ["--parallel", slots, "--ctx-size", slots * slot_tokens, "--flash-attn", "on"]
    if files.projector:
        command += ["--mmproj", files.projector]
    with _serving(command, {}, port, "/health") as server:
        yield server


@contextmanager
def ollama(program: Path, files: ModelFiles) -> Iterator[Server]:
    port = _free_port()
    with tempfile.TemporaryDirectory() as home:
        variables = {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1", "HOME": home}
        recipe = Path(home, "Modelfile")
        recipe.write_text(f'FROM "{files.path}"\nPARAMETER num_thread {usable_cores()}\n', encoding="utf-8")
        with _serving([program, "serve"], variables, port, "/") as server:
            create = [str(program), "create", _MODEL_NAME, "-f", str(recipe)]
            subprocess.run(create, env=os.environ | variables, check=True, capture_output=True)
            load = {"model": _MODEL_NAME}
            httpx2.post(f"http://127.0.0.1:{port}/api/generate", json=load, trust_env=False, timeout=300)
            yield server


def bare_client(server: Server, requests: Sequence[Request], slots: int) -> Run:
    async def run() -> Run:
        http = openai.DefaultAsyncHttpxClient(trust_env=False)
        async with openai.AsyncOpenAI(
            base_url=server.url, api_key="none", http_client=http, timeout=3600, max_retries=0
        ) as client:

            async def ask(request: Request) -> Usage:
                reply = await client.chat.completions.create(
                    model=_MODEL_NAME,
                    messages=_messages(request),
                    max_tokens=request.max_tokens,
                    temperature=request.temperature,
                    extra_body={"repeat_penalty": request.repeat_penalty},
                )
                assert reply.usage
                return Usage(reply.usage.prompt_tokens, reply.usage.completion_tokens)

            return await timed(ask, requests, slots)

    return asyncio.run(run())


def _messages(request: Request) -> Any:
    messages = [asdict(message) for message in request.messages]
    if request.image:
        url = f"data:image/png;base64,{base64.b64encode(request.image).decode()}"
        text = {"type": "text", "text": messages[-1]["content"]}
        messages[-1]["content"] = [{"type": "image_url", "image_url": {"url": url}}, text]
    return messages


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def _serving(command: list[Any], variables: dict[str, str], port: int, health: str) -> Iterator[Server]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        list(map(str, command)), env=os.environ | variables, stdout=quiet, stderr=quiet
    ) as process:
        try:
            while not _healthy(f"http://127.0.0.1:{port}{health}"):
                if process.poll() is not None:
                    raise RuntimeError(f"{command} ended with {process.returncode}")
                time.sleep(0.1)
            yield Server(f"http://127.0.0.1:{port}/v1", process.pid)
        finally:
            process.terminate()


def _healthy(url: str) -> bool:
    try:
        return httpx2.get(url, trust_env=False).is_success
    except httpx2.TransportError:
        return False
