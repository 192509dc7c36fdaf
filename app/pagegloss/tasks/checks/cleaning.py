"""Takes off what a model wraps around its answer."""

import re

from pagegloss.models.emphasis import STYLES

_THINK = r"(?:think|thinking|reasoning)"
# Most models use <think>. Gemma 4 reasons between <|channel> and <channel|>.
_OPENING = re.compile(rf"\s*(?:<{_THINK}>|<\|channel>(?=thought|\s|\Z))", re.IGNORECASE)
_CLOSING = re.compile(rf"</{_THINK}>|<channel\|>", re.IGNORECASE)
_LATER_THOUGHT = re.compile(r"(?<![`\"“])<\|channel>thought\n.*?(?:<channel\|>|\Z)", re.DOTALL)
_STRAY_TAG = re.compile(r"<\|channel>(?:thought\b)?|<channel\|>")
# gpt-oss writes a row of messages, each on a channel, and its answer is on the channel "final".
_HARMONY = re.compile(r"\s*(?:<\|start\|>\w*\s*)?(?:<\|channel\|>|analysis<\|message\|>)")
_HARMONY_FINAL = re.compile(r"<\|channel\|>\s*final\b(?:[^<]*<\|constrain\|>)?[^<]*<\|message\|>")
_HARMONY_END = re.compile(r"\s*<\|(?:return|end)\|>\s*\Z")
# The same, from a server that drops special tokens.
_BARE_ANALYSIS = re.compile(r"\s*analysis(?=[A-Z]).*?assistantfinal", re.DOTALL)
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_FENCE = re.compile(r"(`{3,})[ \t]*(markdown|md|text|plaintext|json|)[ \t]*\n(.*?)(\n?\1)?", re.DOTALL | re.I)
_STYLE_TAG = re.compile(rf"{_CODE.pattern}|</?({'|'.join(STYLES)})>", re.DOTALL)
_PAGE_TAG = re.compile(r"\A<page>|</?page>\Z")


def has_reasoning(reply: str) -> bool:
    return _without_reasoning(reply, "").strip() != reply.strip()


def clean(reply: str, source: str = "") -> str:
    """Works on a reply that is still arriving. A tag or fence that the page itself has is kept."""
    reply = _PAGE_TAG.sub("", _without_reasoning(reply, source).strip()).strip()
    fence = _FENCE.fullmatch(reply)
    if fence and not source.lstrip().startswith("```") and _wraps_everything(fence):
        reply = _PAGE_TAG.sub("", fence[3].strip()).strip()
    return _STYLE_TAG.sub(lambda tag: "" if tag[1] and f"<{tag[1]}>" not in source else tag[0], reply)


def _without_reasoning(reply: str, source: str) -> str:
    if bare := _BARE_ANALYSIS.match(reply):
        return reply[bare.end() :]
    final = _HARMONY_FINAL.search(reply)
    if _HARMONY.match(reply) or (final and reply[: final.start()].endswith("<|start|>assistant")):
        return _HARMONY_END.sub("", reply[final.end() :]) if final else ""
    opened = False
    while opening := _OPENING.match(reply):
        opened, reply = True, reply[opening.end() :]
        if end := _end_of_reasoning(reply) or _CLOSING.search(reply):
            reply = reply[end.end() :]
        elif reply.startswith("thought") or "channel" not in opening[0]:
            return ""
    if not _CLOSING.search(source) and (end := _end_of_reasoning(reply)):
        before, after = reply[: end.start()], reply[end.end() :]
        if not after.strip():
            reply = before
        elif not opened and not _STRAY_TAG.search(before):  # the chat template opened the reasoning
            reply = after
    if _STRAY_TAG.search(source):
        return reply
    reply = _LATER_THOUGHT.sub("", reply)
    return _STRAY_TAG.sub(lambda tag: tag[0] if _is_mentioned(tag) else "", reply)


def _end_of_reasoning(reply: str) -> re.Match[str] | None:
    return next((tag for tag in _CLOSING.finditer(reply) if not _is_mentioned(tag)), None)


def _is_mentioned(tag: re.Match[str]) -> bool:
    """Whether the tag stands in code, in quotation marks or within a sentence, as a word would."""
    if any(code.start() < tag.start() < code.end() for code in _CODE.finditer(tag.string)):
        return True
    before, after = tag.string[: tag.start()], tag.string[tag.end() :]
    if not after.strip():
        return bool(re.search(r"\w \Z", before[-2:]))
    if before.rstrip()[-1:].isalpha() and after.lstrip()[0].islower():
        return before[-1].isspace() or "channel" not in tag[0]
    between_sentences = not before.strip() or before.rstrip(" ")[-1] in ".!?。！？\n"
    if between_sentences:
        return bool(before.strip() and re.match(r" [a-z]", after))
    return before[-1] in " \"'“‘「(（" or not (after[0].isupper() or after[0] in "\r\n")


def _wraps_everything(fence: re.Match[str]) -> bool:
    """False for a reply that merely starts with a block of code."""
    inner = re.findall(rf"^{fence[1]}(\w*)", fence[3], re.MULTILINE)
    return not inner or (bool(fence[2] or inner[0]) and len(inner) % 2 == 0)
