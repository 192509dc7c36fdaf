"""Images through llama.cpp's mtmd: counted when a request arrives, and encoded when its turn comes."""

import ctypes
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import llama_cpp as lib
from llama_cpp import mtmd_cpp as mtmd

from pagegloss.engines.llamacpp.native import Context, Model, failure, log_errors
from pagegloss.engines.llamacpp.scheduler import IMAGE
from pagegloss.errors import EngineError, RequestError

_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff")


class Vision:
    def __init__(self, projector: Path, model: Model, *, threads: int, gpu: bool, verbose: bool) -> None:
        mtmd.mtmd_helper_log_set(log_errors, ctypes.c_void_p(verbose))
        params: Any = mtmd.mtmd_context_params_default()
        params.use_gpu, params.n_threads, params.print_timings, params.warmup = gpu, threads, False, False
        handle = mtmd.mtmd_init_from_file(
            str(projector).encode(errors="surrogateescape"), model.handle, params
        )
        remedy = "LLAMA_MMPROJ must be the mmproj GGUF file that was made for this model."
        if not handle:
            raise failure(f"Cannot load the projector {projector}", remedy)
        if not mtmd.mtmd_support_vision(handle):
            raise EngineError(f"The projector {projector} is not for images.", remedy)
        self._handle = handle
        # Such a model looks at a whole image at once, so the image must fit one batch.
        self.needs_whole_image: bool = mtmd.mtmd_decode_use_non_causal(handle, None)

    def tokens(self, image: bytes) -> list[int]:
        """The model's markup around and between the tiles, with IMAGE for each cell that they fill."""
        tokens: list[int] = []
        with self._chunks(image, size_only=True) as chunks:
            for chunk in chunks:
                if mtmd.mtmd_input_chunk_get_type(chunk) == mtmd.MTMD_INPUT_CHUNK_TYPE_TEXT:
                    count = ctypes.c_size_t()
                    text: Any = mtmd.mtmd_input_chunk_get_tokens_text(chunk, ctypes.pointer(count))
                    tokens += text[: count.value]
                else:
                    tokens += [IMAGE] * mtmd.mtmd_input_chunk_get_n_tokens(chunk)
        return tokens

    def tiles(self, image: bytes) -> Generator[Any]:
        """Each tile's pixels, which are held until the generator is closed."""
        with self._chunks(image, size_only=False) as chunks:
            for chunk in chunks:
                if mtmd.mtmd_input_chunk_get_type(chunk) != mtmd.MTMD_INPUT_CHUNK_TYPE_TEXT:
                    yield chunk

    def decode(self, context: Context, tile: Any, sequence: int, position: int) -> tuple[int, int]:
        """Returns the cells filled and the positions taken, which are fewer where positions are 2-D."""
        end = lib.llama_pos()
        if mtmd.mtmd_helper_eval_chunk_single(
            self._handle,
            context.handle,
            tile,
            position,
            sequence,
            context.batch_size,
            False,
            ctypes.pointer(end),
        ):
            raise RequestError("The model could not encode the image.", "Try --read text or --read ocr.")
        return mtmd.mtmd_input_chunk_get_n_tokens(tile), end.value - position

    @contextmanager
    def _chunks(self, image: bytes, size_only: bool) -> Iterator[list[Any]]:
        unreadable = RequestError("The image cannot be read.", "It must be a complete PNG or JPEG.")
        # mtmd would hand any other format to ffmpeg.
        if not image.startswith(_SIGNATURES):
            raise unreadable
        data = (ctypes.c_uint8 * len(image)).from_buffer_copy(image)
        bitmap = mtmd.mtmd_helper_bitmap_init_from_buf(self._handle, data, len(image), size_only)
        if not bitmap:
            raise unreadable
        chunks: Any = mtmd.mtmd_input_chunks_init()
        try:
            parts: Any = ctypes.pointer(ctypes.pointer(mtmd.mtmd_input_part(None, bitmap)))
            if mtmd.mtmd_tokenize_from_parts(self._handle, chunks, parts, 1, False):
                raise unreadable
            yield [mtmd.mtmd_input_chunks_get(chunks, i) for i in range(mtmd.mtmd_input_chunks_size(chunks))]
        finally:
            mtmd.mtmd_input_chunks_free(chunks)
            mtmd.mtmd_bitmap_free(bitmap)
