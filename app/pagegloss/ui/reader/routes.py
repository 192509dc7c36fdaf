"""The addresses that the reader calls: pictures of pages, and JSON for all else."""

import base64
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from pagegloss.api import why_left_out
from pagegloss.api.course import CourseDesk
from pagegloss.errors import InputError, PageglossError
from pagegloss.ui import faults
from pagegloss.ui.i18n import speak, t
from pagegloss.ui.reader import find
from pagegloss.ui.reader.actions import ACTIONS, Values
from pagegloss.ui.reader.place import Place, piece
from pagegloss.ui.state import shared

_Share = Annotated[float, Field(ge=0, le=1)]


class _Picture(BaseModel):
    width: int = Field(1400, ge=16, le=4000)
    area: Annotated[
        tuple[_Share, _Share, _Share, _Share] | None, BeforeValidator(lambda text: text.split(","))
    ] = None


def _picture(request: Request) -> Response:
    desk, page = shared.desk, request.path_params["page"]
    document = desk.library.document(request.path_params["document"])
    if not document or not 1 <= page <= document.page_count:
        return PlainTextResponse("There is no such page.", 404)
    try:
        wanted = _Picture.model_validate(dict(request.query_params))
        image = desk.picture(document, page, wanted.width, wanted.area)
    except (PageglossError, ValidationError) as error:
        return PlainTextResponse(str(error), 422)
    caching = "no-store" if document.encrypted else "private, max-age=600"
    return Response(image, media_type=_media_type(image), headers={"Cache-Control": caching})


async def _call(request: Request) -> Response:
    name, values = request.path_params["name"], await request.json()
    if name not in {*_QUERIES, *ACTIONS}:
        return PlainTextResponse("The reader has no such action.", 404)
    speak(values.get("language"))
    try:
        return JSONResponse(await run_in_threadpool(_answer, request.path_params["document"], name, values))
    except Exception as error:  # noqa: BLE001 (a bare 500 would be shown as "pagegloss did not answer")
        faults.record(error)
        return JSONResponse({"problem": faults.error_text(error)})


def _answer(key: str, name: str, values: Values) -> dict[str, Any]:
    document = shared.desk.library.document(key)
    if not document:
        raise InputError(t("That document is not in the library."))
    if shared.desk.locked(document):
        raise InputError(t("{name} needs its password. It is kept in memory only.", name=document.name))
    where = document, str(values.get("page", "")), str(values.get("notes", ""))
    if name in _QUERIES:
        return _QUERIES[name](Place(*where), values)
    ACTIONS[name](Place(*where), values)
    return Place(*where).view()


def _words(at: Place, values: Values) -> dict[str, Any]:
    """A passage that is not on the page to the letter, as a citation's may not be, is looked for loosely."""
    words, mark = at.desk.reading(at.document, at.page).words, values.get("mark") or ""
    found = find.areas(words, mark)
    if mark and not found and values.get("loosely"):
        found = CourseDesk(at.desk).highlight(at.document.id, at.page, mark)
    return {"words": find.with_gaps(words), "found": found}


def _contents(at: Place, values: Values) -> dict[str, Any]:
    if not (query := values["query"]):
        return {"html": piece("outline", at.desk.outline(at.document))}
    texts = at.desk.texts(at.document)
    pages = [(page, found) for page, text in sorted(texts.items()) if (found := find.snippet(text, query))]
    unread = at.document.page_count - sum(bool(text.strip()) for text in texts.values())
    return {"html": piece("found", query, pages, unread)}


def _shown(at: Place, _: Values) -> dict[str, Any]:
    reading = at.desk.reading(at.document, at.slide)
    texts, image = [reading.text, reading.speaker_notes], ""
    if at.edition and at.entry and at.entry.note.note:
        plan = at.desk.plan(at.edition, at.slide)
        content = plan.page
        around = content.surroundings
        context = (
            "\n".join([around.title, *around.outline, around.section, around.previous]) if around else ""
        )
        is_current = at.entry.text in ("", content.text)
        text = plan.text if is_current else at.entry.text
        texts = [text, content.speaker_notes, context.strip()]
        if content.image:
            image = f"data:{_media_type(content.image)};base64,{base64.b64encode(content.image).decode()}"
    left_out = [(each, why_left_out(each.reason)) for each in reading.left_out]
    return {"html": piece("shown", texts, image, left_out, reading.unread)}


def _media_type(image: bytes) -> str:
    return "image/png" if image.startswith(b"\x89PNG") else "image/jpeg"


_QUERIES: dict[str, Callable[[Place, Values], dict[str, Any]]] = {
    "view": lambda at, _: at.view(),
    "words": _words,
    "contents": _contents,
    "shown": _shown,
}

ROUTES = [
    Route("/pictures/{document}/{page:int}", _picture),
    Route("/reader/{document}/{name}", _call, methods=["POST"]),
]
