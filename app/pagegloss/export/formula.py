"""LaTeX to MathML, the one reading of a formula that every format starts from."""

import re
from itertools import accumulate

from math_core import LatexError, LatexToMathML

_MAX_CHARACTERS = 5000
_MAX_DEPTH = 24
# What models write that is not in amsmath.
_MACROS = {"argmax": r"\operatorname*{arg\,max}", "argmin": r"\operatorname*{arg\,min}"}
_CONVERTER = LatexToMathML(macros=_MACROS, allow_unreliable_rendering=True, fancy_error=False)
_NUMBERED = re.compile(r"(\\(?:begin|end)\{(?:equation|align|gather|multline))\}")
_TAG = re.compile(r"<(/?)[a-z]")


def to_mathml(latex: str, display: bool) -> str | None:
    """None if the formula does not convert."""
    if len(latex) > _MAX_CHARACTERS:
        return None
    try:
        # A note's equation numbers would be mistaken for the page's own.
        mathml = _CONVERTER.convert_with_local_state(_NUMBERED.sub(r"\1*}", latex), displaystyle=display)
    except LatexError:
        return None
    depth = max(accumulate(-1 if closing else 1 for closing in _TAG.findall(mathml)))
    return mathml if depth <= _MAX_DEPTH else None
