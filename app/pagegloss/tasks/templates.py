"""Every word that is said to a model, in English and in Chinese.

System messages depend on the job alone, so that an engine computes them once for all pages.
"""

from dataclasses import dataclass

from pagegloss.tasks.languages import CHINESE, TRADITIONAL_CHINESE, is_chinese


@dataclass(frozen=True)
class Templates:
    system: dict[str, str]
    # Small models follow what they read last, so each task is named again after the page.
    cue: dict[str, str]
    page: str
    # Tags end notes soonest, but lead a small model to answer an open-ended prompt in XML.
    quoted_page: str
    context: str
    image_only: str
    glossary: str
    earlier_note: str
    citation: str
    reminders: dict[str, str]  # added to a retry, by the name of the flag that caused it
    unseen_figure: str
    repair_examples: tuple[tuple[str, str], ...]
    repair_context: str


ENGLISH = Templates(
    system={
        "explain": (
            "You are a tutor. Explain the page to a student in plain {language}, in at most {words} words: "
            "what it means and why it matters. If the page is in another language, give key terms in "
            "the original too. Write maths as $LaTeX$."
        ),
        "summarize": "You summarize pages in {language}. Give the main points, in at most {words} words.",
        "translate": (
            "You translate pages into {language}. Translate every line. Keep numbers, formulas, code and "
            "layout. Reply with the translation only."
        ),
        "transcribe": (
            "You copy pages exactly, as Markdown. Keep every word and number, in its own language, "
            "and add nothing."
        ),
        "flashcards": (
            "You write up to {cards} flashcards on a page, as JSON. Each card has a quote copied exactly "
            "from the page, then a question in {language} that the quote answers, then a short answer."
        ),
        "prompt": "{prompt}\n\nUnless told otherwise above, reply in {language}.",
        "overview": (
            "You write an overview of a document from notes on its pages, in {language}, in at most {words} "
            "words. List the main topics in order, and cite the pages of each like this: (p. 3)."
        ),
        "question": (
            "You are a tutor. Answer questions about the page below briefly, in {language}. "
            "If the page does not say, tell the student so."
        ),
        "repair": (
            "You correct OCR and speech recognition errors. Fix only misread words, and keep the wording, "
            "names, numbers and line breaks. Reply with the corrected text only."
        ),
    },
    cue={
        "explain": "Explain this page in one short paragraph.",
        "summarize": "Summarize this page in one or two sentences.",
        "translate": "Translate this page into {language}.",
        "transcribe": "Copy the text of the page.",
        "flashcards": "Write the flashcards.",
        "prompt": "{prompt}",
        "overview": "List the main topics, one short line each.",
    },
    page="<page>\n{text}\n</page>",
    quoted_page='Page:\n"""\n{text}\n"""',
    context="Background only, from nearby pages:\n{context}",
    image_only="The page is in the image.",
    glossary="Translate these terms as given:\n{terms}",
    earlier_note="Your note on the page:\n{note}",
    citation="(p. {pages})",
    reminders={
        "LANGUAGE": "Write in {language} only.",
        "COPY": "Use your own words.",
        "TEXT_LOST": "Keep every paragraph and every number.",
        "NUMBERS_LOST": "Keep every paragraph and every number.",
        "TEXT_ADDED": "Add nothing of your own.",
        "GLOSSARY": "Use the given terms exactly.",
        "NO_CARDS": "Copy each quote from the page word for word.",
    },
    unseen_figure="*This page has a figure that the model could not see.*",
    repair_examples=(
        ("Tbe ship sai1ed on Mon- day with 40 rnen.", "The ship sailed on Monday with 40 men."),
        ("we can meet at the station", "we can meet at the station"),
    ),
    repair_context="For context only, the lines around the next text: {context}",
)

CHINESE_TEMPLATES = Templates(
    system={
        "explain": (
            "你是一位老师。请用通俗的{language}向学生讲解这一页，不超过{words}字：它讲了什么，为什么重要。"
            "若原文是外语，关键术语后用括号附上原文。公式写成 $LaTeX$。"
        ),
        "summarize": "你用{language}概括页面内容。只写要点，不超过{words}字。",
        "translate": "你把页面译成{language}。逐行翻译，保留数字、公式、代码和版式。只输出译文。",
        "transcribe": (
            "你把页面转写为 Markdown。照录每个字和数字，不要翻译。标题用 #，列表用 -，表格用 |，公式用 $。"
            "只输出转写结果。"
        ),
        "flashcards": (
            "你根据页面写至多{cards}张记忆卡片，输出 JSON。每张卡片先从页面逐字摘录一句原文（quote），"
            "再用{language}写一个这句话能回答的问题（question）和简短的答案（answer）。"
        ),
        "prompt": "{prompt}\n\n除非上文另有要求，请用{language}回答。",
        "overview": (
            "你根据各页的笔记，用{language}写全文概览，不超过{words}字。按顺序列出主要内容，"
            "并注明页码，例如：（第3页）。"
        ),
        "question": "你是一位老师。请用{language}简要回答关于下面这一页的问题。页面没有提到的，请如实说明。",
        "repair": "你纠正识别错误。只改错字，保留措辞、人名、数字和换行。只输出纠正后的文字。",
    },
    cue={
        "explain": "请用{language}简要讲解这一页。",
        "summarize": "请用一两句{language}概括这一页。",
        "translate": "请把这一页译成{language}。",
        "transcribe": "请把这一页照录为 Markdown。",
        "flashcards": "请写出卡片。",
        "prompt": "{prompt}",
        "overview": "请写出概览，并注明页码。",
    },
    page="<page>\n{text}\n</page>",
    quoted_page='页面：\n"""\n{text}\n"""',
    context="相邻页面的内容，仅供参考：\n{context}",
    image_only="页面见图片。",
    glossary="以下术语按给定译法翻译：\n{terms}",
    earlier_note="你为这一页写的笔记：\n{note}",
    citation="（第{pages}页）",
    reminders={
        "LANGUAGE": "只能用{language}回答。",
        "COPY": "请用自己的话来写。",
        "TEXT_LOST": "保留每一段和每个数字。",
        "NUMBERS_LOST": "保留每一段和每个数字。",
        "TEXT_ADDED": "不要添加任何内容。",
        "GLOSSARY": "严格使用给定的术语译法。",
        "NO_CARDS": "引文必须逐字摘自页面。",
    },
    unseen_figure="*本页有一幅图，模型未能看到。*",
    repair_examples=(
        ("我们明天在学校们口见面，一起去图书官。", "我们明天在学校门口见面，一起去图书馆。"),
        ("这本书一共有12章", "这本书一共有12章"),
    ),
    repair_context="下一段文字的上下文，仅供参考：{context}",
)


def templates_for(language: str) -> Templates:
    return CHINESE_TEMPLATES if is_chinese(language) else ENGLISH


def spoken_name(language: str) -> str:
    """The language as its templates call it."""
    return {CHINESE: "简体中文", TRADITIONAL_CHINESE: "繁體中文"}.get(language, language)
