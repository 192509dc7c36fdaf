"""What a GGUF file says of its KV cache, read without llama.cpp."""

from contextlib import suppress
from pathlib import Path
from statistics import mean
from typing import Any

from gguf import GGUFReader, ReaderField

from pagegloss.errors import EngineError


class _Enough(Exception):
    pass


class _SettingsReader(GGUFReader):
    """Stops at the vocabulary if the settings came first: parsing it takes from 5 seconds to a minute."""

    def __init__(self, path: Path) -> None:
        with suppress(_Enough):
            super().__init__(path)

    def _push_field(self, field: ReaderField, skip_sum: bool = False) -> int:
        if field.name.startswith("tokenizer.") and any(name.endswith(".head_count") for name in self.fields):
            raise _Enough
        return super()._push_field(field, skip_sum)


def cache_shape(path: Path) -> tuple[int, int]:
    """The trained context (0 if unstated), and a token's bytes if every layer keeps them all."""
    try:
        fields = _SettingsReader(path).fields
    except (ValueError, IndexError) as error:
        raise EngineError(f"{path} is damaged.", "Download it again.") from error
    architecture = fields["general.architecture"].contents()

    def number(name: str, default: float = 1) -> float:
        value: Any = fields[key].contents() if (key := f"{architecture}.{name}") in fields else default
        return float(mean(value) if isinstance(value, list) else value)

    heads = number("attention.head_count") or 1
    head_size = number("attention.key_length", number("embedding_length") / heads)
    values = 2 * number("block_count") * number("attention.head_count_kv", heads) * head_size
    return int(number("context_length", 0)), int(2 * values)
