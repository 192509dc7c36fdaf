"""Starting a llama-server whose slots and context suit the model and this machine."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2

from pagegloss.config import Settings
from pagegloss.engines.catalogue import ModelFiles
from pagegloss.engines.llamacpp.machine import free_memory, usable_cores
from pagegloss.engines.server.model_shape import cache_shape
from pagegloss.errors import EngineError, UsageError
from pagegloss.workers import die_with_parent

# Never four, which a client has to take for the default's shared pool.
_SLOT_COUNTS = (16, 12, 8, 6, 3, 2, 1)
_SLOT_TOKENS = 4096
_CACHE_SHARE = 0.4  # of the memory that is free once the weights are loaded


@dataclass(frozen=True)
class Size:
    slots: int
    slot_tokens: int


def find_program(settings: Settings) -> str:
    wanted = settings.llama_server_path
    if found := shutil.which(wanted or "llama-server") or (
        wanted and shutil.which("llama-server", path=wanted)
    ):
        return str(found)
    raise EngineError(
        f"{wanted} is not a program." if wanted else "llama-server is not on PATH.",
        "Install llama.cpp (docs/servers.md), or set LLAMA_SERVER_PATH to the program.",
    )


def choose_size(files: ModelFiles, settings: Settings, free_bytes: int | None = None) -> Size:
    """CONCURRENCY and LLAMA_N_CTX, where set, give the slots and the tokens of each."""
    trained_tokens, token_bytes = cache_shape(files.path)
    slot_tokens = min(settings.llama_n_ctx or _SLOT_TOKENS, trained_tokens or _SLOT_TOKENS)
    room = (free_memory() if free_bytes is None else free_bytes) - files.path.stat().st_size
    fitting = (slots for slots in _SLOT_COUNTS if slots * slot_tokens * token_bytes <= room * _CACHE_SHARE)
    slots = settings.concurrency or next(fitting, 1)
    if slots * slot_tokens * token_bytes > room:
        raise EngineError(
            f"The model and {slots} slots of {slot_tokens} tokens do not fit in the free memory.",
            "Close other programs, lower CONCURRENCY or LLAMA_N_CTX, or choose a smaller model.",
        )
    return Size(slots, slot_tokens)


def server_command(program: str, files: ModelFiles, size: Size, port: int, settings: Settings) -> list[str]:
    command = [
        program,
        "--model",
        files.path,
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--threads",
        usable_cores(),
    ]
    command += ["--parallel", size.slots, "--ctx-size", size.slots * size.slot_tokens, "--no-kv-unified"]
    if files.projector:
        command += ["--mmproj", files.projector]
    if settings.llama_n_gpu_layers >= 0:
        command += ["--n-gpu-layers", settings.llama_n_gpu_layers]
    return list(map(str, command))


@contextmanager
def running(command: list[str], port: int, log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """Yields once the server is healthy, and stops it afterwards."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UsageError(f"Port {port} is taken.", "Choose another with --port.") from error
    tie = die_with_parent if sys.platform == "linux" else None
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, preexec_fn=tie
        ) as process,
    ):
        try:
            while not _healthy(port):
                if process.poll() is not None:
                    raise stopped(log)
                time.sleep(0.1)
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


def stopped(log: Path) -> EngineError:
    last_lines = log.read_text(encoding="utf-8", errors="replace").splitlines()[-5:]
    return EngineError(
        os.linesep.join(["llama-server stopped:", *last_lines, ""]), f"Its whole log is {log}."
    )


def _healthy(port: int) -> bool:
    with suppress(httpx2.TransportError):
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False
