"""Asks for a corrected text, and keeps only its small changes to single words."""

import re
import time

from pagegloss.errors import RequestError
from pagegloss.models import Edit, JobOptions, Message, Model, Request, Usage
from pagegloss.tasks.cleaning import clean
from pagegloss.tasks.flags import Flag
from pagegloss.tasks.prompts import sampled
from pagegloss.tasks.repair.edits import Repair, apply_edits
from pagegloss.tasks.templates import ENGLISH
from pagegloss.tasks.text import estimate_tokens

_DEFAULTS = JobOptions(task="repair")


def repair_request(text: str, context: str | None, options: JobOptions) -> Request:
    user = ENGLISH.repair_context.format(context=context, text=text) if context else text
    messages = (Message("system", ENGLISH.system["repair"]), Message("user", user))
    return sampled("repair", messages, options, estimate_tokens(text), None)


async def repair_text(
    text: str,
    model: Model,
    micro_context: str | None = None,
    quality_score: float | None = None,
    *,
    options: JobOptions = _DEFAULTS,
) -> Repair:
    from rapidfuzz.distance import Levenshtein

    started = time.perf_counter()
    try:
        reply = await model.ask(repair_request(text, micro_context, options))
    except RequestError:
        return Repair(text, (), time.perf_counter() - started, Usage(), (Flag.NOT_REPAIRED.value,))
    found, proposed = list(re.finditer(r"\S+", text)), clean(reply.text).split()
    pairs = [
        (found[op.src_pos], proposed[op.dest_pos])
        for op in Levenshtein.editops([word[0] for word in found], proposed)
        if op.tag == "replace"
    ]
    edits = tuple(
        Edit(*old.span(), old[0], new) for old, new in pairs if Levenshtein.distance(old[0], new) < 3
    )
    return Repair(apply_edits(text, edits), edits, time.perf_counter() - started, reply.usage, ())
