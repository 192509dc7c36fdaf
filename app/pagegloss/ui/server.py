"""The web application around the screens: Streamlit's options, the guard, and page pictures."""

import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute

from pagegloss.errors import PageglossError
from pagegloss.reading import MAX_FILE_BYTES
from pagegloss.ui import frame, live
from pagegloss.ui.guard import Guard, require_password
from pagegloss.ui.markup import PICTURE_WIDTHS
from pagegloss.ui.state import shared

_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "logger.enableRich": False,
    "runner.postScriptGC": False,  # a full collection after every click would stall the jobs' thread
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": MAX_FILE_BYTES // 2**20,
    "theme.baseFontSize": 15,
    "theme.light.primaryColor": "#0f766e",
    "theme.light.backgroundColor": "#fdfcf9",
    "theme.light.secondaryBackgroundColor": "#f2f0e9",
    "theme.light.textColor": "#23272b",
    "theme.dark.primaryColor": "#159c90",
    "theme.dark.backgroundColor": "#15181b",
    "theme.dark.secondaryBackgroundColor": "#22272c",
    "theme.dark.textColor": "#e7e5df",
}


def app_arguments() -> dict[str, Any]:
    """Configure Streamlit, whatever its own files and variables say, and give the arguments of `st.App`."""
    host = st.get_option("server.address") or "0.0.0.0"
    has_screen = not st.get_option("server.headless")
    require_password(host, shared.configured)
    for name, value in _OPTIONS.items():
        st.config.set_option(name, value)

    @asynccontextmanager
    async def announce(_: st.App) -> AsyncIterator[None]:
        name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        url = f"http://{name}:{st.get_option('server.port')}"
        print(f"pagegloss is at {url} (Ctrl-C stops it)", file=sys.stderr, flush=True)
        if has_screen:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        yield

    names = [host, *st.get_option("server.allowedHosts")]
    return {
        "script_path": frame.show,
        "lifespan": announce,
        "middleware": [Middleware(Guard, password=shared.configured.pagegloss_password, names=names)],
        "routes": [
            Route("/pictures/{size}/{document}/{page:int}", _picture),
            WebSocketRoute("/live/{feed}", live.serve),
        ],
        "on_script_error": frame.apologise,
    }


def _picture(request: Request) -> Response:
    desk, wanted = shared.desk, request.path_params
    document, width = desk.library.document(wanted["document"]), PICTURE_WIDTHS.get(wanted["size"])
    if not document or not width or not 1 <= wanted["page"] <= document.page_count:
        return PlainTextResponse("There is no such page.", 404)
    try:
        image = desk.picture(document, wanted["page"], width)
    except PageglossError as error:
        return PlainTextResponse(str(error), 422)
    caching = "no-store" if document.encrypted else "private, max-age=600"
    kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
    return Response(image, media_type=f"image/{kind}", headers={"Cache-Control": caching})
