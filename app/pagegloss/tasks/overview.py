"""The overview of a document, from the notes on its pages."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from pagegloss.errors import RequestError
from pagegloss.messages import Message, say
from pagegloss.models.engines import Model
from pagegloss.models.notes import PageNote
from pagegloss.models.pages import PageContent
from pagegloss.tasks.attempts import Draft
from pagegloss.tasks.base import Task, Wording
from pagegloss.tasks.checks import Expectation, Flag, fault, listed, on_checking_thread, support, supports
from pagegloss.tasks.framing import framed, without_our_remarks
from pagegloss.tasks.writer import PageWriter

NO_CITATIONS = say("overview_no_citations", "The overview cites no pages.")
WRONG_CITATIONS = say(
    "overview_wrong_citations", "The overview cited pages that it was not given: {pages}.", pages=""
)
PAGES_LEFT_OUT = say(
    "overview_pages_left_out", "The overview leaves out pages that have no note: {pages}.", pages=""
)
DOUBTFUL_PAGES = say(
    "overview_doubtful_pages",
    "The overview draws on summaries that may not match their pages: {pages}.",
    pages="",
)
# A summary with one of these is no evidence of what its page says.
_DOUBTS = frozenset({Flag.OFF_PAGE, Flag.NUMBERS_ADDED, Flag.DECLINED, Flag.ECHO})

_RANGE = r"\d{1,5}(?:\s*[-–~至]\s*\d{1,5})?"
_PAGES = rf"{_RANGE}(?:\s*(?:[,，、;]|and)\s*(?:pp?\.\s*)?{_RANGE})*"
_CITED = rf"(?:\b(?:pp?\.|pages?|slides?)\s*{_PAGES}|第\s*{_PAGES}\s*[页頁])"
# In brackets, or a bare "p. 3". Prose such as "pages 4 KB in size" is no citation.
_CITATION = re.compile(rf" ?(?:[(\[（]{_CITED}(?:[,，、;；]\s*{_CITED})*[)\]）]|\bpp?\.\s*{_PAGES})", re.I)
_MARK = "\0"  # stands for a citation while a line is cut into sentences
_NOT_ABBREVIATED = r"(?<!\b\w\.\w)(?<!\b(?:vs|cf|al|Dr|Eq))(?<!\b(?:Fig|Sec))"
_STOP = rf"(?:(?<!\d){_NOT_ABBREVIATED}[.!?]|(?<=\d\d)\.)(?=[\s{_MARK}]|$)|[。！？]"
_SENTENCE = re.compile(rf".+?(?:{_STOP}|$){_MARK}*")


class Overview(Task):
    english = Wording(
        "You write the overview of a document in {language}, from notes on its pages. Open with what the "
        "document establishes as a whole. Then go through its topics in order, as a Markdown list: state "
        "what is said of each, not just that it is covered. End each sentence with the pages that say it, "
        "like (p. 3) or (pp. 5-8). Use only the notes. Write maths as $LaTeX$.",
        "Write the overview in {language}, in about {words} words, and cite the pages.",
    )
    chinese = Wording(
        "你根据各页的笔记，用{language}写全文概览。先用一两句话说明全文的主旨，"
        "再用 Markdown 列表按顺序写各个主题：要写出具体结论，不要只说“介绍了某某”。"
        "每句话末尾注明出处，例如（第3页）或（第5-8页）。只依据笔记。数学内容写成 $LaTeX$。",
        "请用{language}写出概览，约{words}字，并注明页码。",
    )
    short = Wording(
        "You write an overview of a document from notes on its pages, in {language}. "
        "List the main topics in order, and cite the pages of each like this: (p. 3).",
        "List the main topics, one short line each, in at most {words} words.",
    )
    checks = Expectation(source="", about_page=True, own_words=True, condenses=True)
    uses_depth = True
    _pages = 1

    def length(self, page: PageContent) -> float:
        """About 200 words for 10 pages, 400 for 50, and 900 for a book."""
        return min(900, 50 + 50 * math.sqrt(self._pages))

    def material(self, page: PageContent) -> str:
        return framed(page.text)

    async def of(self, notes: Sequence[PageNote], model: Model) -> PageNote:
        """Notes that do not fit the context together are condensed in groups first. The result is page 0."""
        asker = self.asker(model, None)
        texts = {
            note.page: " ".join(without_our_remarks(note.note).split())
            for note in notes
            if note.status in ("done", "review")
        }
        self._pages = len(texts)
        entries = [f"{text} {self.phrases.citation.format(pages=page)}" for page, text in texts.items()]
        try:
            if not entries:
                raise RequestError(
                    say("overview_no_notes", "No page has a note to make an overview from."),
                    say("overview_redo_pages", "Redo the pages that failed."),
                )
            draft = await PageWriter(self, asker).write(PageContent(0, "\n\n".join(entries)))
        except RequestError as error:
            return asker.failure(0, error)
        if not draft.usable:
            return asker.verdict(0, draft)
        doubtful = [note.page for note in notes if _is_doubtful(note)]
        failed = [note.page for note in notes if note.status == "failed"]
        citations = _Citations(texts | dict.fromkeys(doubtful, ""), self.phrases.citation)
        draft = await on_checking_thread(citations.mended, draft)
        for flag, pages in ((DOUBTFUL_PAGES, doubtful), (PAGES_LEFT_OUT, failed)):
            if pages:
                draft = replace(draft, faults=draft.faults | fault(flag, pages=listed(map(str, pages))))
        return asker.verdict(0, draft)


def _is_doubtful(note: PageNote) -> bool:
    codes = {flag.code for flag in note.flags if isinstance(flag, Message)}
    return note.status == "review" and bool(codes & _DOUBTS)


class _Citations:
    """A sentence keeps a citation only if that page says it, and otherwise gets a page that does, or none."""

    def __init__(self, texts: dict[int, str], form: str) -> None:
        self._texts = texts
        self._form = form
        self._unknown: list[str] = []

    def mended(self, draft: Draft) -> Draft:
        text = "\n".join(map(self._line, draft.text.replace(_MARK, "").split("\n")))
        faults = fault(WRONG_CITATIONS, pages=listed(self._unknown)) if self._unknown else {}
        if not _CITATION.search(text):
            faults |= fault(NO_CITATIONS)
        return Draft(text, draft.faults | faults)

    def _line(self, line: str) -> str:
        citations = iter(_CITATION.findall(line))

        def sentence(match: re.Match[str]) -> str:
            bare, *after = match[0].split(_MARK)
            claim, cited = match[0].replace(_MARK, ""), [next(citations) for _ in after]
            kept = [each if self._holds(claim, each) else "" for each in cited]
            if any(kept):
                return bare + "".join(citation + rest for citation, rest in zip(kept, after, strict=True))
            if line.startswith("#") or claim.rstrip("* ").endswith((":", "：")):
                return claim
            page = max(self._texts, key=lambda page: support(claim, self._texts[page]))
            return f"{claim} {self._form.format(pages=page)}" if supports(claim, self._texts[page]) else claim

        return _SENTENCE.sub(sentence, _CITATION.sub(_MARK, line))

    def _holds(self, claim: str, citation: str) -> bool:
        """Together the pages must say it, and each page or range that is named must have a part in that."""
        if unknown := [page for page in re.findall(r"\d+", citation) if int(page) not in self._texts]:
            self._unknown += unknown
            return False
        spans = [list(map(int, re.findall(r"\d+", span))) for span in re.findall(_RANGE, citation)]
        said = [
            "\n".join(text for page, text in self._texts.items() if span[0] <= page <= span[-1])
            for span in spans
        ]
        return all(support(claim, text) > 0 for text in said) and supports(claim, "\n".join(said))
