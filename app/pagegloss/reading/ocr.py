"""Reads words from pixels with rapidocr, whose models come with it."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import cv2
import numpy as np
from rapidfuzz import fuzz, utils

from pagegloss.reading import ink
from pagegloss.reading.access import Source
from pagegloss.reading.page import Box, Ink, PageText, Run, Theme, bounds, turned_back
from pagegloss.reading.pictures import EVERYWHERE, displayed, fit, render_exactly

# Finding lines needs fewer pixels than reading them, and costs more for each pixel.
_READ_PIXELS, _READ_SIDE = 5_000_000, 4000
_FIND_SLIDE_PIXELS, _FIND_SHEET_PIXELS, _FIND_SIDE = 600_000, 900_000, 2000
_THREADS = 4
_SURE = 0.85
_LEGIBLE = 0.6
_CODE = re.compile(r"\w\(|[{}=;_]|\):|^\s*(#|//|\$ |>>>|import |return\b)")


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "error",
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
            "Det.limit_type": "max",
            "Det.limit_side_len": _FIND_SIDE,
            "Rec.rec_batch_num": 1,  # a batch is padded to its widest line
            "Rec.rec_img_shape": [3, 48, 96],
            "EngineConfig.onnxruntime.intra_op_num_threads": min(_THREADS, os.cpu_count() or 1),
        }
    )


def _pixels(source: Source, page: PageText, without: Sequence[Box]) -> tuple[Any, float]:
    zoom = fit(page.width, page.height, _READ_PIXELS, _READ_SIDE)
    pixmap = render_exactly(source, page, zoom, without)
    pixels = np.frombuffer(pixmap.samples_mv, np.uint8).reshape(pixmap.height, pixmap.width, 3)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), zoom


def _recognise(crops: list[Any]) -> list[tuple[str, float]]:
    if not crops:
        return []
    result = _engine().recognize_txt(crops)
    return list(zip(result.txts, result.scores, strict=True))


def is_garbled(source: Source, page: PageText) -> bool:
    """Whether the doubtful samples read differently from how they look."""
    pixels, zoom = _pixels(source, page, ())
    crops, typed = [], []
    for run in page.doubtful:
        padded = np.add(run.box, np.multiply((-1, -1, 1, 1), 0.2 * run.size))
        left, top, right, bottom = np.maximum(padded * zoom, 0).astype(int)
        if (crop := pixels[top:bottom, left:right]).size:
            crops.append(crop)
            typed.append(run.text)
    seen = _recognise(crops)
    wrong = [
        fuzz.ratio(_letters(text), _letters(read)) < 55 for text, (read, _) in zip(typed, seen, strict=True)
    ]
    return sum(wrong) >= max(1, len(wrong) / 3)


def _letters(text: str) -> str:
    return utils.default_process(text).replace(" ", "")


def read(
    source: Source, page: PageText, running: Sequence[Run], shared: Theme | None, beside_layer: bool
) -> tuple[PageText, Ink, bool]:
    """Add what OCR finds to the runs of `page`. Also gives the ink that is left, and whether it was legible.

    With `beside_layer` all typed text is known already; without, only `page.runs` and `running` are.
    """
    known = [*page.runs, *running]
    pixels, zoom = _pixels(source, page, [EVERYWHERE] if beside_layer else displayed(page, known))
    quads = _find_lines(pixels)
    if turn := 0 if page.runs else _turn(pixels, quads):
        # The detector is much better at upright lines, so it looks again.
        pixels = np.ascontiguousarray(np.rot90(pixels, turn // 90))
        quads = _find_lines(pixels)
        known = [run.at(turned_back(run.box, turn, page.width, page.height)) for run in known]
        width, height = (page.height, page.width) if turn % 180 else (page.width, page.height)
        page = replace(page, width=width, height=height, turn=(page.turn + turn) % 360, rules=())
    lefts = np.array([quad[0][0] for quad in quads])
    quads = [part for quad in quads for part in _split_at_gutters(pixels, quad, lefts)]
    quads = [quad for quad in quads if not _covered(_box(quad / zoom), known)]
    crops = _engine().crop_text_regions(pixels, quads)
    lines = [(quad / zoom, text, score) for quad, (text, score) in zip(quads, _recognise(crops), strict=True)]
    # One or two unsure letters are a shape in a drawing.
    legible = [
        line for line in lines if line[1].strip() and line[2] > (_LEGIBLE if len(line[1]) > 2 else 0.95)
    ]
    sure = sum(_extent(quad) for quad, _, score in legible if score > _SURE)
    readable = sure >= 0.5 * sum(_extent(quad) for quad, _, _ in lines)
    if not readable:
        legible = [line for line in legible if line[2] > 0.95]
    left = ink.survey(source, page, [run.box for run in known] + [_box(line[0]) for line in legible], shared)
    return page.only([*page.runs, *_runs(legible, page)]), left, readable


def _find_lines(pixels: Any) -> list[Any]:
    height, width = pixels.shape[:2]
    scale = fit(
        width,
        height,
        _FIND_SLIDE_PIXELS if width > height and not _is_dense(pixels) else _FIND_SHEET_PIXELS,
        _FIND_SIDE,
    )
    size = max(32, round(width * scale)), max(32, round(height * scale))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    boxes = _engine()(small, use_det=True, use_cls=False, use_rec=False).boxes
    return [] if boxes is None else [np.float32(quad * (width / size[0], height / size[1])) for quad in boxes]


def _split_at_gutters(pixels: Any, quad: Any, lefts: Any) -> list[Any]:
    """The detector sometimes runs a line on across the narrow space between two columns."""
    if np.linalg.norm(quad[1] - quad[0]) < 15 * np.linalg.norm(quad[2] - quad[1]):
        return [quad]
    crop = _engine().crop_text_regions(pixels, [quad])[0]
    height, width = crop.shape[:2]
    contrast = np.ptp(crop[height // 6 : height - height // 6, :, 1], axis=0)
    inked = np.flatnonzero(contrast > 0.3 * contrast.max())
    gaps = np.flatnonzero(np.diff(inked) > 0.7 * height)
    # A column begins where other lines begin; any other gap is a wide space.
    gaps = gaps[(np.abs(lefts - quad[0][0] - inked[gaps + 1, None]) < 0.7 * height).sum(axis=1) >= 4]
    starts, ends = [0, *(inked[gaps + 1] - height / 5)], [*(inked[gaps] + height / 5), width]
    top, bottom = (quad[1] - quad[0]) / width, (quad[2] - quad[3]) / width
    return [
        np.array(
            [quad[0] + a * top, quad[0] + b * top, quad[3] + b * bottom, quad[3] + a * bottom], "float32"
        )
        for a, b in zip(starts, ends, strict=True)
        if b - a > height / 2
    ]


def _is_dense(pixels: Any) -> bool:
    """A sideways page, or two pages of a book, are as wide as a slide but have far smaller print."""
    return bool(cv2.Canny(np.ascontiguousarray(pixels[::3, ::3, 1]), 100, 200).mean() > 0.04 * 255)


def _box(quad: Any) -> Box:
    return bounds((float(x), float(y), float(x), float(y)) for x, y in quad)


def _extent(quad: Any) -> float:
    return float(np.ptp(quad, axis=0).max())


def _is_tall(box: Box) -> bool:
    return box[3] - box[1] >= 1.5 * (box[2] - box[0])


def _covered(box: Box, runs: Sequence[Run]) -> bool:
    level = [run for run in runs if box[1] < run.middle < box[3]]
    return sum(max(0, min(run.x1, box[2]) - max(run.x0, box[0])) for run in level) > 0.5 * (box[2] - box[0])


def _turn(pixels: Any, quads: list[Any]) -> int:
    """Tall lines are turned anticlockwise as they are cut out; reading a few tells which way is up."""
    sideways = sum(_extent(quad) * (1 if _is_tall(_box(quad)) else -2) for quad in quads) > 0
    longest = sorted((quad for quad in quads if _is_tall(_box(quad)) == sideways), key=_extent)[-4:]
    samples = [crop[:, : 10 * len(crop)] for crop in _engine().crop_text_regions(pixels, longest)]

    def confidence(images: list[Any]) -> float:
        return sum(score * min(len(text), 6) for text, score in _recognise(images))

    flipped = confidence([cv2.rotate(crop, cv2.ROTATE_180) for crop in samples]) > 1.05 * confidence(samples)
    return 90 * sideways + 180 * flipped


def _runs(lines: list[tuple[Any, str, float]], page: PageText) -> list[Run]:
    if not lines:
        return []
    tops = [quad[1] - quad[0] for quad, _, _ in lines]
    slopes = [down / across for across, down in tops if across > 0.15 * min(page.width, page.height)]
    # Typed text is level already, and must stay in line with what is found here.
    skew = math.atan(float(np.median(slopes))) if slopes and not page.runs else 0.0
    level = np.array([[math.cos(skew), -math.sin(skew)], [math.sin(skew), math.cos(skew)]])
    code = sum(bool(_CODE.search(text)) for _, text, _ in lines) > max(1, 0.3 * len(lines))
    # The detector pads each line, and its height varies with the letters in it.
    sizes = [0.75 * float(np.linalg.norm(np.diff(quad[:3], axis=0), axis=1).min()) for quad, _, _ in lines]
    usual = float(np.median(sizes))
    runs = []
    for (quad, text, _), measured in zip(lines, sizes, strict=True):
        size = usual if 0.72 < measured / usual < 1.35 else measured
        left, top, right, bottom = box = _box(quad @ level)
        if _is_tall(box) and len(text) > 2:
            runs.append(Run(text.strip(), *box, size, turn=90))
        else:
            middle, inset = (top + bottom) / 2, min(0.2 * size, (right - left) / 4)
            if not code and right - left > 15 * size:  # long boxes overshoot, and would close a narrow gutter
                right -= 1.5 * size
            box = left + inset, middle - 0.4 * size, right - inset, middle + 0.4 * size
            runs.append(Run(text.strip(), *box, size, mono=code and text.isascii()))
    first = max((run.order for run in page.runs), default=0) + 1
    runs.sort(key=lambda run: run.middle)
    return [replace(run, order=first + index) for index, run in enumerate(runs)]
