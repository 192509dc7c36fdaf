"""GGUF models of a given shape with random weights, for timing and for testing architectures.

    python -m benchmarks.engine_models TOKENIZER.gguf OUT.gguf    writes one of Qwen2.5-3B's shape in Q4_0

Such a model never ends a reply, so in every engine each reply is exactly as long as its cap.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

Tensors = Iterator[tuple[str, tuple[int, ...]]]
_STATE, _STATE_HEADS, _CONVOLUTION = 32, 2, 4  # of qwen35's recurrent layers


@dataclass(frozen=True)
class Shape:
    """gemma4 has sliding windows in its even layers; qwen35 has recurrent ones there."""

    architecture: Literal["qwen2", "gemma4", "qwen35"]
    layers: int = 4
    width: int = 64
    feed_forward: int = 128
    heads: int = 2
    kv_heads: int = 1
    vocabulary: int = 0  # the tokenizer is padded to this size
    window: int = 16
    weights: Type = Type.F32
    output: Type = Type.F32

    @property
    def head(self) -> int:
        return self.width // self.heads


QWEN_3B = Shape("qwen2", 36, 2048, 11008, 16, 2, 151936, weights=Type.Q4_0, output=Type.Q6_K)


def write_model(
    path: Path, shape: Shape, tokenizer: Path, template: str | None = None, seed: int = 0
) -> Path:
    """`tokenizer` is any GGUF file, whose vocabulary and chat template are copied."""
    writer = gguf.GGUFWriter(path, shape.architecture)
    _add_settings(writer, shape)
    may_say = _add_tokenizer(writer, tokenizer, shape.vocabulary, template)
    random = np.random.default_rng(seed)
    for name, size in _tensors(shape, len(may_say)):
        kind = {"output.weight": shape.output}.get(name, shape.weights if len(size) == 2 else Type.F32)
        if "norm" in name or name == "rope_freqs.weight":
            data = np.ones(size, np.float32)
        elif name.endswith("ssm_a"):
            data = np.full(size, -0.05, np.float32)  # a slow decay, so that the state remembers
        else:
            data = _random(random, size, kind)
        if name == "output.weight":
            data[~may_say] = 0
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _random(random: np.random.Generator, size: tuple[int, ...], kind: Type) -> NDArray[Any]:
    spread = size[-1] ** -0.5
    if kind == Type.F32:
        return random.standard_normal(size, np.float32) * np.float32(spread)
    # Random bytes are valid quantised weights once each block has a sane scale.
    weights, size_bytes = gguf.GGML_QUANT_SIZES[kind]
    scale_at, typical = {Type.Q4_0: (0, 4.6), Type.Q6_K: (208, 1370.0)}[kind]
    blocks = random.integers(0, 256, (size[0] * size[1] // weights, size_bytes), np.uint8)
    scales = random.choice(np.array([-spread / typical, spread / typical], np.float16), (len(blocks), 1))
    blocks[:, scale_at : scale_at + 2] = scales.view(np.uint8)
    return blocks.reshape(size[0], -1)


def _add_settings(writer: gguf.GGUFWriter, shape: Shape) -> None:
    writer.add_block_count(shape.layers)
    writer.add_context_length(32768)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.feed_forward)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_layer_norm_rms_eps(1e-6)
    if shape.architecture == "gemma4":
        writer.add_sliding_window(shape.window)
        writer.add_sliding_window_pattern([layer % 2 == 0 for layer in range(shape.layers)])
        writer.add_embedding_length_per_layer_input(0)
        writer.add_key_length_swa(shape.head)
        writer.add_value_length_swa(shape.head)
    if shape.architecture == "qwen35":
        writer.add_rope_dimension_sections([shape.head // 4, shape.head // 8, shape.head // 8, 0])
        writer.add_full_attention_interval(2)
        writer.add_ssm_conv_kernel(_CONVOLUTION)
        writer.add_ssm_state_size(_STATE)
        writer.add_ssm_inner_size(_STATE * _STATE_HEADS)
        writer.add_ssm_time_step_rank(_STATE_HEADS)
        writer.add_ssm_group_count(_STATE_HEADS)


def _add_tokenizer(
    writer: gguf.GGUFWriter, source: Path, size: int, template: str | None
) -> NDArray[np.bool_]:
    """Returns which tokens the model may say: plain words, so that any server accepts its replies."""
    fields = {name: field for name, field in gguf.GGUFReader(source).fields.items() if "tokenizer." in name}
    values = {name: field.contents() for name, field in fields.items()}
    tokens, kinds = values["tokenizer.ggml.tokens"], values["tokenizer.ggml.token_type"]
    padding = range(len(tokens), size)
    tokens += [f"pad{index}" for index in padding]
    kinds += [gguf.TokenType.UNUSED] * len(padding)
    if "tokenizer.ggml.scores" in values:
        values["tokenizer.ggml.scores"] += [0.0] * len(padding)
    if template is not None:
        values.pop("tokenizer.chat_template", None)
        writer.add_string("tokenizer.chat_template", template)
    for name, value in values.items():
        writer.add_key_value(name, value, *fields[name].types[:2])
    words = (token.lstrip("Ġ▁") for token in tokens)
    plain = [word.isascii() and word.isalpha() for word in words]
    return np.array(plain) & (np.array(kinds) == gguf.TokenType.NORMAL)


def _tensors(shape: Shape, vocabulary: int) -> Tensors:
    yield "token_embd.weight", (vocabulary, shape.width)
    yield "output.weight", (vocabulary, shape.width)
    yield "output_norm.weight", (shape.width,)
    if shape.architecture == "gemma4":
        yield "rope_freqs.weight", (shape.head // 2,)
    for layer in range(shape.layers):
        for name, size in _layer(shape, recurrent=shape.architecture == "qwen35" and layer % 2 == 0):
            yield f"blk.{layer}.{name}" + ("" if name in ("ssm_a", "ssm_dt.bias") else ".weight"), size


def _layer(shape: Shape, recurrent: bool) -> Tensors:
    width, head, inner = shape.width, shape.head, _STATE * _STATE_HEADS
    norms = {
        "qwen2": ["ffn_norm"],
        "gemma4": ["ffn_norm", "post_attention_norm", "post_ffw_norm"],
        "qwen35": ["post_attention_norm"],
    }[shape.architecture]
    yield from ((name, (width,)) for name in ["attn_norm", *norms])
    yield from ((name, (shape.feed_forward, width)) for name in ("ffn_gate", "ffn_up"))
    yield "ffn_down", (width, shape.feed_forward)
    if recurrent:
        yield "attn_qkv", (3 * inner, width)
        yield "attn_gate", (inner, width)
        yield "ssm_conv1d", (3 * inner, _CONVOLUTION)
        yield from ((name, (_STATE_HEADS,)) for name in ("ssm_dt.bias", "ssm_a"))
        yield from ((name, (_STATE_HEADS, width)) for name in ("ssm_alpha", "ssm_beta"))
        yield "ssm_norm", (_STATE,)
        yield "ssm_out", (width, inner)
        return
    yield "attn_q", (width * (2 if shape.architecture == "qwen35" else 1), width)
    yield from ((name, (shape.kv_heads * head, width)) for name in ("attn_k", "attn_v"))
    yield "attn_output", (width, width)
    if shape.architecture != "qwen2":
        yield from ((name, (head,)) for name in ("attn_q_norm", "attn_k_norm"))


if __name__ == "__main__":
    print(write_model(Path(sys.argv[2]), QWEN_3B, Path(sys.argv[1])))
