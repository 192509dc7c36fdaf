"""Loads a model and gives it a cache that suits the machine."""

from collections.abc import Callable
from dataclasses import dataclass

import llama_cpp

from pagegloss.engines.llamacpp import native
from pagegloss.engines.llamacpp.layout import Layout, plan
from pagegloss.engines.llamacpp.machine import free_memory, usable_cores
from pagegloss.engines.llamacpp.prompts import Prompts
from pagegloss.engines.llamacpp.protocol import Load
from pagegloss.engines.llamacpp.vision import Vision

_WHOLE_IMAGE_BATCH = 2048


@dataclass(frozen=True)
class Loaded:
    model: native.Model
    context: native.Context
    prompts: Prompts
    vision: Vision | None
    layout: Layout
    threads: int
    gpu: str | None
    no_gpu_reason: str | None


def load(command: Load, on_gpu: Callable[[str], None]) -> Loaded:
    """`on_gpu` is told of a GPU before it is tried, in case the process does not survive."""
    native.start(command.verbose)
    gpu = ", ".join(device.name for device in native.gpus()) if command.n_gpu_layers else ""
    if gpu:
        on_gpu(gpu)
    threads = usable_cores()
    free_bytes = free_memory()
    model = native.Model(command.path, command.n_gpu_layers if gpu else 0)
    prompts = Prompts(model)
    vision = None
    if command.projector:
        vision = Vision(command.projector, model, threads=threads, gpu=bool(gpu), verbose=command.verbose)
    shape = model.shape(threads)
    if gpu:
        free_bytes = sum(device.free_bytes for device in native.gpus()) or free_bytes
    else:
        # Counted from before the load: mapped weights still show as free memory afterwards.
        free_bytes -= sum(path.stat().st_size for path in (command.path, command.projector) if path)
    layout = plan(
        shape,
        n_ctx=command.n_ctx,
        free_bytes=free_bytes,
        threads=threads,
        gpu=bool(gpu),
        frugal=command.frugal,
    )
    limits = layout.limits
    context = native.Context(
        model,
        ids=limits.sequences + limits.prefixes,
        cells=limits.cells,
        batch=_WHOLE_IMAGE_BATCH
        if vision and vision.needs_whole_image
        else max(limits.chunk, limits.outputs),
        outputs=limits.outputs,
        threads=threads,
    )
    return Loaded(
        model, context, prompts, vision, layout, threads, gpu or None, None if gpu else _no_gpu(command)
    )


def _no_gpu(command: Load) -> str:
    if command.n_gpu_layers == 0:
        return "LLAMA_N_GPU_LAYERS is 0."
    if llama_cpp.llama_supports_gpu_offload():
        return "llama.cpp found no GPU."
    return "No GPU was found, or llama-cpp-python was built without GPU support; see docs/models.md."
