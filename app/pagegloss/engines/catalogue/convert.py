"""SmolLM's published safetensors as a 4-bit GGUF, with NumPy in place of PyTorch."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as TensorType
from numpy.typing import NDArray

from pagegloss.engines.catalogue.quantize import quantize_q4_0

Tensors = Iterable[tuple[str, NDArray[np.float32]]]


def convert(source: Path, target: Path, name: str, on_progress: Callable[[int, int], None]) -> None:
    config = json.loads((source / "config.json").read_bytes())
    write_language_model(
        source, config, read_tensors(source / "model.safetensors", on_progress), target, name
    )


def read_tensors(
    path: Path, on_progress: Callable[[int, int], None]
) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """One at a time. The safetensors package cannot do this: NumPy has no bfloat16."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        header.pop("__metadata__", None)
        start, size = file.tell(), path.stat().st_size
        for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
            file.seek(start + entry["data_offsets"][0])
            on_progress(file.tell(), size)
            raw = np.fromfile(file, np.uint8, 2 * math.prod(entry["shape"]))
            yield name, gguf.dequantize(raw, TensorType[entry["dtype"]]).reshape(entry["shape"])


def write_language_model(
    source: Path, config: dict[str, Any], tensors: Tensors, target: Path, name: str
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name(name)
    _add_shape(writer, config)
    _add_tokenizer(writer, source)
    for published, weights in tensors:
        role = published.split(".")[-2]
        if role in heads:
            weights = _interleave_rotary_pairs(weights, heads[role])
        renamed = f"{names[published.removesuffix('.weight')]}.weight"
        if weights.ndim == 1:
            writer.add_tensor(renamed, weights)
        elif role in ("embed_tokens", "lm_head"):
            # llama.cpp repacks Q8_0 for speed only on ARM, yet 4 bits here cost far more than they save.
            writer.add_tensor(renamed, gguf.quantize(weights, TensorType.Q8_0), raw_dtype=TensorType.Q8_0)
        else:
            writer.add_tensor(renamed, quantize_q4_0(weights), raw_dtype=TensorType.Q4_0)
    save(writer)


def save(writer: gguf.GGUFWriter) -> None:
    with closing(writer):
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()


def _interleave_rotary_pairs(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | special
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_add_space_prefix(False)
    writer.add_add_bos_token(False)  # the chat template writes it
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)
