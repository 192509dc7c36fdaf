"""HTML that changes while work goes on, pushed to the tab without running the script again.

A Streamlit rerun makes the browser go over the whole page, on the cores that the model is using. So each
run leaves a Feed: the functions that draw its live parts, and the values whose change does need a rerun.
An idle or hidden tab gets nothing. The browser's half is in live.js.
"""

import asyncio
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl
from weakref import WeakValueDictionary

import streamlit as st
from starlette.websockets import WebSocket, WebSocketDisconnect

from pagegloss.ui.i18n import language
from pagegloss.ui.state import shared

Draw = Callable[[], list[str]]  # pieces of HTML; only those that have changed are sent

_TICK_S = 0.5
_SCRIPT = (files(__package__) / "live.js").read_text(encoding="utf-8")
_feeds: WeakValueDictionary[str, "Feed"] = WeakValueDictionary()


@dataclass(eq=False)
class Feed:
    language: str
    mount: Callable[..., Any]
    id: str = field(default_factory=secrets.token_urlsafe)
    parts: dict[str, Draw] = field(default_factory=dict)
    watched: list[tuple[Callable[[], object], object]] = field(default_factory=list)

    superseded: bool = False  # by a run that has begun; asking for another would cut that one short

    def news(self, sent: dict[str, list[str]]) -> dict[str, Any]:
        """What has changed since `sent`, which is brought up to date."""
        if not self.superseded and any(read() != value for read, value in self.watched):
            return {"stale": True}
        if sent and not shared.busy():
            return {}
        changes = {}
        for name, draw in self.parts.items():
            before, sent[name] = sent.get(name), draw()
            if sent[name] != before:
                changes[name] = [
                    None if before and before[at : at + 1] == [piece] else piece
                    for at, piece in enumerate(sent[name])
                ]
        return {"parts": changes} if changes else {}


def begin() -> None:
    if "feed" in st.session_state:
        _feed().superseded = True
    feed = Feed(language.get(), st.components.v2.component("pagegloss", js=_SCRIPT, isolate_styles=False))
    st.session_state.feed = _feeds[feed.id] = feed


def html(name: str, markup: str) -> None:
    """Trusted HTML as it is: `st.html` would strip its MathML and SVG."""
    _feed().mount(key=name, data={"name": name, "pieces": [markup]})


def part(name: str, draw: Draw) -> None:
    """`draw` is called again and again, off the script's thread, so it must be cheap and not use `st`."""
    _feed().parts[name] = draw
    _feed().mount(key=name, data={"name": name, "pieces": draw()})


def watch(read: Callable[[], object]) -> None:
    """Run the script again once `read` gives something else. Call it before drawing what depends on it."""
    _feed().watched.append((read, read()))


def end() -> None:
    """Connect the tab to this run's feed, and follow its links without loading the page again."""
    _feed().mount(
        key="connection",
        data={"feed": _feed().id, "language": _feed().language},
        on_visit_change=_visit,
        on_stale_change=lambda: None,
    )


def go(place: Mapping[str, object]) -> None:
    """Change the address for the next run. The chosen language stays in it."""
    kept = {"lang": st.query_params["lang"]} if "lang" in st.query_params else {}
    st.query_params.from_dict({name: str(value) for name, value in place.items() if value} | kept)


async def serve(socket: WebSocket) -> None:
    await socket.accept()
    feed = _feeds.get(socket.path_params["feed"])
    if feed is None:
        return await socket.close()
    language.set(feed.language)
    closed = asyncio.ensure_future(socket.receive())
    sent: dict[str, list[str]] = {}
    with suppress(WebSocketDisconnect):
        while not (await asyncio.wait([closed], timeout=_TICK_S))[0]:
            if (news := await asyncio.to_thread(feed.news, sent)) and not closed.done():
                await socket.send_json(news)
            if "stale" in news:
                await closed


def _feed() -> Feed:
    feed: Feed = st.session_state.feed
    return feed


def _visit() -> None:
    if query := st.session_state.connection.get("visit"):
        go(dict(parse_qsl(query.removeprefix("?"))))
