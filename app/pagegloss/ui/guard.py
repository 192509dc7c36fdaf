"""Who may use the desk. Every request passes here: pages, pictures, uploads, downloads and sockets."""

import asyncio
import re
import secrets
import socket
from collections.abc import Iterable
from html import escape
from urllib.parse import parse_qs

from pydantic import SecretStr
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from pagegloss.config import Settings
from pagegloss.errors import UsageError
from pagegloss.network import ip_address, is_loopback
from pagegloss.ui.i18n import speak, t

_HEADERS = {
    # Whatever ends up in the page, the browser fetches nothing from anywhere else.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'wasm-unsafe-eval'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_MOST_FORM_BYTES = 4096
WRONG_PASSWORD_WAIT_S = 1.0

_SIGN_IN = """<!doctype html><meta charset="utf-8"><title>pagegloss</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<style>:root {{ color-scheme: light dark; font: 16px system-ui, sans-serif }}
form {{ display: grid; gap: .8rem; width: min(20rem, 90vw); margin: 22vh auto }}
input, button {{ font: inherit; padding: .6rem; border: 1px solid #8888; border-radius: .5rem }}
button {{ background: #0f766e; color: white; border: 0 }} p {{ margin: 0; color: #d1453b }}</style>
<form method="post"><h1>pagegloss</h1><label for="password">{label}</label>
<input id="password" name="password" type="password" autocomplete="current-password" required autofocus>
<button>{button}</button><p role="alert">{problem}</p></form>"""


def require_password(host: str, settings: Settings) -> None:
    if not is_loopback(host) and not settings.pagegloss_password:
        raise UsageError(
            f"Listening on {host or 'every address'} would let other machines read your library.",
            "Set PAGEGLOSS_PASSWORD first, or keep to 127.0.0.1.",
        )


class Guard:
    """Without a password, loopback only. With one, also this machine's addresses and `names`."""

    def __init__(self, app: ASGIApp, password: SecretStr | None, names: Iterable[str] = ()) -> None:
        self._app, self._password = app, password
        own = socket.gethostname()
        self._names = {name.lower() for name in (*names, own, f"{own}.local")}
        self._ticket = secrets.token_urlsafe(32)
        self._one_guess_at_a_time = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        is_local = self._is_local(connection)
        answer: ASGIApp
        if is_local and self._is_signed_in(connection):
            answer = self._app
        elif scope["type"] == "websocket":
            answer = WebSocketClose(1008)
        elif is_local:
            answer = await self._sign_in(Request(scope, receive))
        else:
            answer = PlainTextResponse("This address is refused. Use the one that pagegloss printed.", 403)
        await answer(scope, receive, send_with_headers)

    def _is_local(self, connection: HTTPConnection) -> bool:
        """Whether the request names this machine, and was not made by another site's page."""
        host, origin = connection.headers.get("host", "").lower(), connection.headers.get("origin")
        match = _HOST.fullmatch(host)
        # Streamlit, shown a foreign origin, would also look up this machine's public address.
        if not match or (origin is not None and origin.partition("://")[2] != connection.headers["host"]):
            return False
        name = match[1] or match[2]
        if self._password:
            return is_loopback(name) or name in self._names or ip_address(name) is not None
        return is_loopback(name) and connection.client is not None and is_loopback(connection.client.host)

    def _is_signed_in(self, connection: HTTPConnection) -> bool:
        given = connection.cookies.get(_cookie_name(connection), "")
        return not self._password or secrets.compare_digest(given.encode(), self._ticket.encode())

    async def _sign_in(self, request: Request) -> Response:
        speak(request.query_params.get("lang") or request.headers.get("accept-language"))
        problem = ""
        if request.method == "POST" and request.url.path == "/":
            if await self._is_right(await _typed_password(request)):
                response = RedirectResponse(f"/?{request.url.query}", 303)
                secure = request.url.scheme == "https"
                response.set_cookie(_cookie_name(request), self._ticket, httponly=True, secure=secure)
                return response
            problem = t("That is not the password. It is the value of PAGEGLOSS_PASSWORD.")
        page = _SIGN_IN.format(label=t("Password"), button=t("Sign in"), problem=escape(problem))
        return HTMLResponse(page, 401, {"Cache-Control": "no-store"})

    async def _is_right(self, typed: str) -> bool:
        assert self._password
        async with self._one_guess_at_a_time:
            right = secrets.compare_digest(typed.encode(), self._password.get_secret_value().encode())
            if not right:
                await asyncio.sleep(WRONG_PASSWORD_WAIT_S)
            return right


def _cookie_name(connection: HTTPConnection) -> str:
    # Browsers share cookies among ports, and two desks must not sign each other out.
    return f"pagegloss-{connection.scope['server'][1]}"


async def _typed_password(request: Request) -> str:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_FORM_BYTES:
            return ""
    return parse_qs(body.decode(errors="replace")).get("password", [""])[0].strip()
