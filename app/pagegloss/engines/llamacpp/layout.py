"""Sizes the engine from the model and the machine."""

import math
from dataclasses import dataclass, replace

from pagegloss.engines.llamacpp.scheduler import Limits
from pagegloss.errors import EngineError

_CONTEXT_TOKENS = 8192  # a dense paper page and its translation
_CELLS_A_SEQUENCE = 768  # a slide and the room for its note
_CACHE_SHARE = 0.4  # of the memory that is free once the weights are loaded
_LEAST_BUDGET = 400_000_000  # a system that shows nothing free can still find this much
_FRUGAL_BUDGET = 100_000_000
_PAGE = 256  # llama.cpp rounds the cache up to this many cells


@dataclass(frozen=True)
class Shape:
    parameters: int
    trained_tokens: int
    cell_bytes: int
    sequence_bytes: int  # the state of recurrent layers


@dataclass(frozen=True)
class Layout:
    limits: Limits
    context_tokens: int
    cache_bytes: int
    why: str


def plan(
    shape: Shape, *, n_ctx: int | None, free_bytes: int, threads: int, gpu: bool, frugal: bool = False
) -> Layout:
    budget = _FRUGAL_BUDGET if frugal else max(free_bytes * _CACHE_SHARE, _LEAST_BUDGET)
    most = 64 if gpu else 32
    # Half the budget at most goes to recurrent states, of which there is one more for every two sequences.
    sequences = max(1, min(most, int(budget / 3 / max(1, shape.sequence_bytes))))
    prefixes = max(2, sequences // 2)
    state_bytes = (sequences + prefixes) * shape.sequence_bytes
    affordable = int((budget - state_bytes) / max(1, shape.cell_bytes))

    context = min(n_ctx or max(2048, min(_CONTEXT_TOKENS, affordable)), shape.trained_tokens)
    wanted = min(sequences * _CELLS_A_SEQUENCE, 16 * context, affordable)
    cells = math.ceil(max(context, wanted) / _PAGE) * _PAGE
    cache_bytes = cells * shape.cell_bytes + state_bytes
    if cache_bytes > max(free_bytes, 2 * _LEAST_BUDGET):
        raise EngineError(
            f"A context of {context} tokens needs {cache_bytes / 1e9:.1f} GB beside the model, "
            f"and {max(0, free_bytes) / 1e9:.1f} GB is free.",
            "Close other programs, lower LLAMA_N_CTX or choose a smaller model.",
        )

    # About a second's work, so that a cancel is prompt and running replies keep streaming.
    chunk = 512 if gpu else 64 * max(1, min(4, round(threads * 0.75e9 / shape.parameters)))
    device = "GPU" if gpu else "CPU"
    why = f"More than {most} pages at once is no faster on a {device}."
    if sequences < most or affordable < min(most * _CELLS_A_SEQUENCE, 16 * context):
        sequences = max(1, min(sequences, cells // (_CELLS_A_SEQUENCE // 2)))
        why = f"Free memory has room for {sequences} pages at once."
    limits = Limits(sequences, prefixes, cells, chunk, outputs=128)
    if not gpu:  # where a wide step takes many times as long as a narrow one
        limits = replace(limits, row_group=4, head_start=512)
    return Layout(limits, context, cache_bytes, why)
