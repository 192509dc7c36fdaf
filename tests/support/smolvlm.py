"""SmolVLM's safetensors as a language model and a projector, for tests that need real vision."""

import json

import gguf
from gguf import GGMLQuantizationType as TensorType

from pagegloss.engines.catalogue.convert import read_tensors, save, write_language_model


def convert(source, model, projector, tiled):
    config = json.loads((source / "config.json").read_bytes())
    tensors = dict(read_tensors(source / "model.safetensors", lambda done, total: None))
    vision = {name: tensors.pop(name) for name in list(tensors) if "vision" in name or "connector" in name}
    text = ((name.replace("text_model.", ""), weights) for name, weights in tensors.items())
    write_language_model(source, config["text_config"], text, model, "SmolVLM-256M-Instruct")
    _write_projector(source, config, vision, projector, tiled)


def _write_projector(source, config, tensors, target, tiled):
    shape = config["vision_config"]
    images = json.loads((source / "preprocessor_config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "clip")
    writer.add_type(gguf.GGUFType.MMPROJ)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_size(shape["image_size"])
    # As published, every page is cut into up to 17 tiles, each of which takes seconds to encode.
    writer.add_vision_preproc_image_size(images["size"]["longest_edge"] if tiled else shape["image_size"])
    writer.add_vision_patch_size(shape["patch_size"])
    writer.add_vision_embedding_length(shape["hidden_size"])
    writer.add_vision_feed_forward_length(shape["intermediate_size"])
    writer.add_vision_block_count(shape["num_hidden_layers"])
    writer.add_vision_head_count(shape["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(shape["layer_norm_eps"])
    writer.add_vision_use_gelu(True)
    writer.add_vision_image_mean(images["image_mean"])
    writer.add_vision_image_std(images["image_std"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, shape["num_hidden_layers"])
    for name, weights in tensors.items():
        kind = TensorType.F32 if weights.ndim == 1 or ".embeddings." in name else TensorType.Q8_0
        renamed = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(renamed, gguf.quantize(weights, kind), raw_dtype=kind)
    save(writer)
