"""Code as coloured pieces, the same on paper and on screen."""

from functools import lru_cache
from itertools import groupby

from pygments.lexer import Lexer
from pygments.token import Token

_MAX_CHARACTERS = 20_000
_ROLES = (
    (Token.Comment, "comment"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.Name.Tag, "keyword"),
    (Token.String, "string"),
    (Token.Generic.Inserted, "string"),
    (Token.Number, "number"),
    (Token.Generic.Deleted, "number"),
    (Token.Name.Function, "name"),
    (Token.Name.Class, "name"),
    (Token.Name.Builtin, "name"),
)


@lru_cache(maxsize=64)
def lexer_for(language: str) -> Lexer | None:
    from pygments.lexers import get_all_lexers, get_lexer_by_name

    name = "text" if language.lower() in ("txt", "plain", "plaintext") else language.lower()
    # Asking for an unknown name would search every installed package for plugins.
    known = any(name in aliases for _, aliases, _, _ in get_all_lexers(plugins=False))
    return get_lexer_by_name(name, stripnl=False) if known else None


def pieces(code: str, language: str) -> list[tuple[str, str]]:
    """(role, text) pairs that spell `code`. Text with no colour has the role ""."""
    if not language or len(code) > _MAX_CHARACTERS or not (lexer := lexer_for(language)):
        return [("", code)]
    tokens = [
        (next((role for family, role in _ROLES if kind in family), ""), text)
        for kind, text in lexer.get_tokens(code + "\n")
    ]
    # A few lexers drop or rewrite what they do not understand.
    if "".join(text for _, text in tokens) != code + "\n":
        return [("", code)]
    *runs, (role, last) = [
        (role, "".join(text for _, text in run))
        for role, run in groupby((token for token in tokens if token[1]), lambda token: token[0])
    ]
    return [*runs, (role, last[:-1])]
