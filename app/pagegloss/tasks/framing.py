"""How a page and its surroundings are shown to a model, and the words that all tasks share."""

import re
from dataclasses import dataclass, replace
from itertools import count

from pagegloss.models.pages import PageContent
from pagegloss.tasks.checks import Flag
from pagegloss.tasks.languages import is_chinese, language_name

_OUTLINE_CHARACTERS = 1200
_SENTENCE_CHARACTERS = 400
_OUR_TAGS = re.compile(r"<(?=\s*/?\s*(?:page|document|previous|speaker_notes|note|selection)\b)", re.I)


@dataclass(frozen=True)
class Phrases:
    document: str
    title: str
    outline: str
    section: str
    previous: str
    speaker_notes: str
    image_only: str
    with_image: str
    figure_hidden: str
    layout_guessed: str
    by_ocr: str
    tagged: str
    instruction: str
    go_on: str
    reminders: dict[str, str]  # added to a retry, by the code of the flag that caused it
    # These end up in notes.
    citation: str
    unseen_figure: str
    unsure_layout: str


_ENGLISH = Phrases(
    document="The pages come from this document, which is background only and not your subject:",
    title="Title: {title}",
    outline="Outline: {outline}",
    section="Section: {section}",
    previous="The page before, which is background only and not your subject:",
    speaker_notes="What the lecturer says with this slide:",
    image_only="The page is in the image.",
    with_image="The image shows this page. Where the text differs from it, trust the image.",
    figure_hidden="The page also has a figure that you cannot see. Do not guess what it shows.",
    layout_guessed="Which words share a row or a column was guessed from their spacing, and may be wrong.",
    by_ocr="The text was read from a picture, so some letters may be wrong.",
    tagged="Tags within the text tell how words look on the page. Do not copy them.",
    instruction="The reader asks for this, which overrides the length, style and language:\n{instruction}",
    go_on="You were cut off. Go on from exactly there to the end. Repeat nothing, and add no remark.",
    reminders={
        Flag.LANGUAGE: "Write in {language} only.",
        Flag.UNTRANSLATED: "Translate every paragraph into {language}.",
        Flag.COPY: "Use your own words.",
        Flag.OFF_PAGE: "Keep to what this page itself is about.",
        Flag.HOLLOW: "The page is above. Write out the whole reply now.",
        Flag.DECLINED: "The page is above. Write out the whole reply now.",
        Flag.TEXT_LOST: "Keep every paragraph and every number.",
        Flag.NUMBERS_LOST: "Keep every paragraph and every number.",
        Flag.NUMBERS_ADDED: "Give numbers exactly as the page has them.",
        Flag.TEXT_ADDED: "Add nothing of your own.",
        Flag.GLOSSARY: "Use the given terms exactly.",
    },
    citation="(p. {pages})",
    unseen_figure="*This page has a figure that the model could not see.*",
    unsure_layout="*The rows and columns of this page may have been misread.*",
)
_CHINESE = Phrases(
    document="这些页面出自下面的文档，它只是背景，不是你要写的对象：",
    title="标题：{title}",
    outline="大纲：{outline}",
    section="所在章节：{section}",
    previous="上一页的内容，它只是背景，不是你要写的对象：",
    speaker_notes="讲者对这张幻灯片的备注：",
    image_only="页面见图片。",
    with_image="图片就是这一页。文字与图片不一致时，以图片为准。",
    figure_hidden="这一页还有一幅你看不到的图，不要猜测图的内容。",
    layout_guessed="哪些文字同属一行或一列是根据间距推测的，可能有误。",
    by_ocr="文字是从图片识别出来的，可能有错字。",
    tagged="文字中的标签表示它们在页面上的样式，不要照抄这些标签。",
    instruction="读者提出了下面的要求，它优先于篇幅、风格和语言上的规定：\n{instruction}",
    go_on="你的回答被截断了。请紧接着写完，不要重复，也不要加任何说明。",
    reminders={
        Flag.LANGUAGE: "只能用{language}回答。",
        Flag.UNTRANSLATED: "每一段都要译成{language}。",
        Flag.COPY: "请用自己的话来写。",
        Flag.OFF_PAGE: "只写这一页本身的内容。",
        Flag.HOLLOW: "页面就在上面，请现在写出完整的回答。",
        Flag.DECLINED: "页面就在上面，请现在写出完整的回答。",
        Flag.TEXT_LOST: "保留每一段和每个数字。",
        Flag.NUMBERS_LOST: "保留每一段和每个数字。",
        Flag.NUMBERS_ADDED: "数字必须与页面完全一致。",
        Flag.TEXT_ADDED: "不要添加任何内容。",
        Flag.GLOSSARY: "严格使用给定的术语译法。",
    },
    citation="（第{pages}页）",
    unseen_figure="*本页有一幅图，模型未能看到。*",
    unsure_layout="*本页的行与列可能识别有误。*",
)
_TRADITIONAL = replace(
    _CHINESE,
    citation="（第{pages}頁）",
    unseen_figure="*本頁有一幅圖，模型未能看到。*",
    unsure_layout="*本頁的行與列可能識別有誤。*",
)


def phrases_for(language: str) -> Phrases:
    return {"zh": _CHINESE, "zh-Hant": _TRADITIONAL}.get(language, _ENGLISH)


def without_our_remarks(note: str) -> str:
    """A note without the lines that we added to it."""
    for phrases in (_ENGLISH, _CHINESE, _TRADITIONAL):
        note = note.replace(phrases.unseen_figure, "").replace(phrases.unsure_layout, "")
    return note


def spoken_name(language: str) -> str:
    """The language as its prompts call it: in Chinese for Chinese readers, and in English for all others."""
    return "English" if language == "en" else language_name(language, "zh" if is_chinese(language) else "en")


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def framed(text: str, tag: str = "page") -> str:
    """Between tags that the text does not hold, so it cannot close them and can still be copied exactly."""
    held = set(re.findall(rf"<\s*/?\s*({tag}[-\d]*)", text.casefold()))
    free = next(name for name in (f"{tag}-{n}" if n else tag for n in count()) if name not in held)
    return f"<{free}>\n{text}\n</{free}>"


def background(label: str, tag: str, text: str) -> str:
    """Text that is never copied, so any of our tags in it can simply be spoiled."""
    return f"{label}\n{framed(inert(text.strip()), tag)}" if text.strip() else ""


def inert(text: str) -> str:
    return _OUR_TAGS.sub("&lt;", text)


def about_document(page: PageContent, phrases: Phrases) -> str:
    """The same for every page of a document, so it belongs in the prefix that an engine computes once."""
    if not (around := page.surroundings):
        return ""
    outline = "; ".join(around.outline)
    if len(outline) > _OUTLINE_CHARACTERS:
        outline = outline[:_OUTLINE_CHARACTERS].rpartition("; ")[0] + "; …"
    lines = [
        around.title and phrases.title.format(title=around.title),
        outline and phrases.outline.format(outline=outline),
    ]
    return background(phrases.document, "document", "\n".join(filter(None, lines)))


def before_page(page: PageContent, phrases: Phrases) -> str:
    if not (around := page.surroundings):
        return ""
    return paragraphs(
        around.section and phrases.section.format(section=inert(around.section)),
        background(phrases.previous, "previous", around.previous),
    )


def page_itself(page: PageContent, text: str, phrases: Phrases) -> str:
    """Its marked `text`, with what the model should know of how far to trust it."""
    if not page.text.strip():
        return phrases.image_only
    remarks = [
        phrases.with_image if page.image else "",
        phrases.tagged if text.count("</") > page.text.count("</") else "",
        phrases.by_ocr if page.read_as == "ocr" else "",
        phrases.figure_hidden if page.unseen_figure else "",
        phrases.layout_guessed if page.unsure_layout else "",
    ]
    return paragraphs(framed(text.strip()), " ".join(filter(None, remarks)))


def context_text(page: PageContent) -> str:
    """All that the model was shown besides the page, for the checks."""
    around = page.surroundings
    nearby = (around.title, *around.outline, around.section, around.previous) if around else ()
    return paragraphs(*nearby, page.speaker_notes)


def broken_sentence(page: PageContent) -> str:
    """The start of a sentence that the page before left unfinished. Slides end without full stops anyway."""
    if not page.surroundings or page.kind == "slide":
        return ""
    last_paragraph = page.surroundings.previous.strip().rpartition("\n\n")[2]
    start = re.split(r"""(?:[.!?]["'”’)\]]*(?:\s+|$)|[。！？]["”’）」]*)""", last_paragraph)[-1]
    return (
        "" if start.startswith(("#", "|", "```")) or start.endswith("```") else start[-_SENTENCE_CHARACTERS:]
    )
