"""The user's own instruction, applied to every page."""

import re
from dataclasses import replace

from pagegloss.messages import say
from pagegloss.models.pages import PageContent
from pagegloss.tasks.base import Task, Wording
from pagegloss.tasks.checks import Expectation
from pagegloss.tasks.text import estimate_tokens

_REPEATED = 400  # characters: a longer prompt is sent only in the prefix that pages share


class Prompt(Task):
    label = say("task_prompt", "My own prompt")
    description = say("task_prompt_purpose", "Your instruction is applied to every page.")
    rank = 90
    english = Wording("{prompt}\n\nUnless told otherwise above, reply in {language}.", "{repeated}")
    chinese = Wording("{prompt}\n\n除非上文另有要求，请用{language}回答。", "{repeated}")
    skips_title_slides = False  # the prompt may be after just what they hold, such as the authors

    def budget(self, page: PageContent) -> int:
        """It may ask for the whole page in another form."""
        return max(768, estimate_tokens(page.text))

    def fields(self, page: PageContent) -> dict[str, object]:
        prompt = self.options.prompt or ""
        return super().fields(page) | {
            "prompt": prompt,
            "repeated": prompt if len(prompt) <= _REPEATED else "",
        }

    def material(self, page: PageContent) -> str:
        if not self.profile.starter or not page.text.strip():
            return super().material(page)
        # Tags lead the starter model to answer an open-ended prompt in XML.
        quotes = '"' * max([3, *(len(run) + 1 for run in re.findall('"+', page.text))])
        return f"Page:\n{quotes}\n{self.page_text(page).strip()}\n{quotes}"

    def expectation(self, page: PageContent, instruction: str | None = None) -> Expectation:
        """The prompt may ask for any language, or for something that has none."""
        return replace(super().expectation(page, instruction), language=None)
