"""Just enough HTTP/1.1 to misbehave on purpose: cut a stream, fall silent, die and come back."""

import asyncio
import json
import threading
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Call:
    method: str
    path: str
    query: dict
    headers: dict
    body: dict


class Exchange(asyncio.Protocol):
    """One connection. Its handler is cancelled as soon as the client hangs up."""

    def __init__(self, server):
        self.server, self.buffer, self.task = server, b"", None

    def connection_made(self, transport):
        self.transport = transport
        self.server.connections.add(self)

    def connection_lost(self, error):
        self.server.connections.discard(self)
        if self.task:
            self.task.cancel()

    def data_received(self, data):
        self.buffer += data
        head, complete, rest = self.buffer.partition(b"\r\n\r\n")
        if not complete:
            return
        first, *lines = head.decode("latin-1").split("\r\n")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        length = int(headers.get("content-length", 0))
        if len(rest) >= length:
            self.buffer = rest[length:]
            method, target, _ = first.split(" ")
            url = urlsplit(target)
            call = Call(
                method, url.path, dict(parse_qsl(url.query)), headers, json.loads(rest[:length] or "{}")
            )
            self.task = asyncio.ensure_future(self.server.handle(call, self))

    def send(self, status, body, headers=None):
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        self._head(status, {"Content-Type": kind, "Content-Length": len(data), **(headers or {})}, data)

    def begin_stream(self, headers):
        self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **headers})

    def line(self, text):
        data = f"{text}\n\n".encode()
        self.transport.write(b"%x\r\n%s\r\n" % (len(data), data))

    def event(self, value):
        self.line(f"data: {json.dumps(value, ensure_ascii=False)}")

    def end_stream(self):
        self.transport.write(b"0\r\n\r\n")

    def _head(self, status, headers, data=b""):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.transport.write(f"HTTP/1.1 {status} -\r\n{lines}\r\n".encode() + data)


class LoopbackServer:
    """Runs `handle(call, exchange)` on a thread of its own. `start` after `stop` reuses the port."""

    port = 0
    _thread = None

    def start(self):
        self.connections = set()
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        assert ready.wait(30), "the test server did not start"
        return self

    def stop(self):
        """As abrupt as kill -9: open streams are cut."""
        if self._thread:
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()
            self._thread = None

    def die(self):
        """`stop`, for handlers and reply functions, which run on the server's own thread."""
        self._listener.close()
        for connection in list(self.connections):
            connection.transport.abort()

    async def _serve(self, ready):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        self._listener = await self._loop.create_server(
            lambda: Exchange(self), "127.0.0.1", self.port, backlog=2048
        )
        self.port = self._listener.sockets[0].getsockname()[1]
        ready.set()
        await self._stopping.wait()
        # A connection accepted just now has no transport yet, and would outlive the server.
        self._listener.close()
        await asyncio.sleep(0.005)
        self.die()
        await asyncio.sleep(0)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()
