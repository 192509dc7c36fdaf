"""Names of languages, and whether a text is written in one."""

import locale
import re
import unicodedata
from collections import Counter
from functools import cache

CHINESE = "Chinese"
TRADITIONAL_CHINESE = "Traditional Chinese"

_SIMPLIFIED = re.compile(
    r"(simplified |mandarin )?chinese( \(?simplified\)?)?|mandarin|cn|(简体)?中文|简体|汉语"
)
_TRADITIONAL = re.compile(
    r"traditional chinese|chinese \(?traditional\)?|[繁正][體体](中文)?|zh[-_](hant|tw|hk|mo)(?![a-z]).*"
)
_TAG = re.compile(r"([a-z]{2,3})([-_.@][\w.@-]+)?")
# The first word of a letter's Unicode name, for each ISO 15924 script.
_SCRIPTS = {
    "Latn": {"LATIN"},
    "Cyrl": {"CYRILLIC"},
    "Grek": {"GREEK"},
    "Arab": {"ARABIC"},
    "Hebr": {"HEBREW"},
    "Deva": {"DEVANAGARI"},
    "Thai": {"THAI"},
    "Hans": {"CJK"},
    "Jpan": {"CJK", "HIRAGANA", "KATAKANA"},
    "Kore": {"HANGUL"},
}
_DENSE_SCRIPTS = {"CJK", "HIRAGANA", "KATAKANA", "HANGUL"}
_ENGLISH = re.compile(r"\b(the|and|that|with|this|are|from|which|you|it|of|be)\b", re.IGNORECASE)
_MIN_LETTERS = 24  # to tell scripts apart
_MIN_WORDS = 6  # to tell languages of one script apart
_MIN_SCRIPT_SHARE = 0.25  # key terms stay in the original, so a good note is often mixed
_MARGIN_PER_LETTER = 0.1


def language_name(text: str) -> str:
    """`zh`, `zh-CN`, `中文` and `chinese` all give "Chinese". A name that is not known passes through."""
    typed = text.strip()
    key = typed.casefold()
    if key == "english":
        return "English"
    if _TRADITIONAL.fullmatch(key):
        return TRADITIONAL_CHINESE
    if _SIMPLIFIED.fullmatch(key):
        return CHINESE
    code = _code(key)
    return _names("en")[code] if code else typed


def default_language() -> str:
    from babel import default_locale

    # Windows sets no variables, and names its locale in words: "Chinese (Simplified)_China".
    name = default_locale("LC_MESSAGES") or (locale.getlocale()[0] or "en").split("_")[0]
    return "English" if name == "C" else language_name(name)


def is_chinese(language: str) -> bool:
    return language in (CHINESE, TRADITIONAL_CHINESE)


def in_other_script(text: str, language: str) -> bool:
    """False when there is too little to tell."""
    wanted = _scripts_of(language)
    letters = _letters_by_script(text)
    if not wanted or letters.total() < _MIN_LETTERS:
        return False
    kana = letters["HIRAGANA"] + letters["KATAKANA"]
    if is_chinese(language) and kana > letters["CJK"] / 2:
        return True
    if "HIRAGANA" in wanted and not kana and letters["CJK"] > 4 * _MIN_LETTERS:
        return True
    return sum(letters[script] for script in wanted) < _MIN_SCRIPT_SHARE * letters.total()


def in_other_language(prose: str, language: str) -> bool:
    """False when there is too little to tell, or the language is not one that can be recognised."""
    if in_other_script(prose, language):
        return True
    scripts = _scripts_of(language)
    if not scripts or scripts & _DENSE_SCRIPTS:
        return False
    letters = _letters_by_script(prose)
    if letters.total() >= _MIN_LETTERS and sum(letters[s] for s in _DENSE_SCRIPTS) > letters.total() / 2:
        return True  # Chinese borrows far more English words than English does Chinese ones
    words = re.findall(r"[^\W\d_]{2,}", prose)
    if language == "English" and len(_ENGLISH.findall(prose)) > len(words) / 12:
        return False  # the usual case, settled without loading a classifier
    # Names and acronyms belong to no language.
    if sum(not word[0].isupper() for word in words) < _MIN_WORDS:
        return False
    import py3langid

    sample = " ".join(words)[:2000]
    scores = dict(py3langid.rank(sample))
    best = max(scores, key=scores.__getitem__)
    wanted = scores.get(_code(language.casefold()) or "")
    return wanted is not None and best != "zxx" and scores[best] - wanted > _MARGIN_PER_LETTER * len(sample)


def _letters_by_script(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for letter, count in Counter(filter(str.isalpha, text)).items():
        script = unicodedata.name(letter, "?").split()[0]
        counts[script] += count * (4 if script in _DENSE_SCRIPTS else 1)
    del counts["MATHEMATICAL"]
    return counts


@cache
def _scripts_of(language: str) -> frozenset[str]:
    from babel.core import get_global

    if language == "English":
        return frozenset({"LATIN"})
    code = "zh" if is_chinese(language) else _code(language.casefold())
    tags = get_global("likely_subtags").get(code or "", "_").split("_")
    return frozenset(_SCRIPTS.get(tags[1], ()))


@cache
def _code(key: str) -> str | None:
    """The ISO code for a tag, or for a name in English, in Chinese or in the language itself."""
    from babel import localedata

    tag = _TAG.fullmatch(key)
    if tag and tag[1] in _names("en") and localedata.exists(tag[1]):
        return tag[1]
    key = re.sub("文$", "语", key)
    codes = [code for code in _names("en") if len(code) == 2 and localedata.exists(code)]
    for spoken in ("en", "zh", None):
        for code in codes:
            if _names(spoken or code).get(code, "").casefold() == key:
                return code
    return None


@cache
def _names(spoken: str) -> dict[str, str]:
    from babel import Locale

    return dict(Locale(spoken).languages)
