"""pagegloss on its default settings beside llama-server, Ollama and a `Llama` loop.

    python -m benchmarks.compare --llama-server PATH --ordinary DECK.pdf --overlays DECK.pdf

Writes docs/benchmark.md. Build llama-server natively from the source that llama-cpp-python vendors
(docs/performance.md), and run nothing else meanwhile.
"""

import argparse
import platform
import shutil
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.measures import MEASURES
from benchmarks.report import write_report
from pagegloss.engines.llamacpp.machine import usable_cores


def main() -> None:
    def absolute(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--llama-server", type=absolute, required=True)
    parser.add_argument(
        "--ollama", type=absolute, default=shutil.which("ollama"), required=not shutil.which("ollama")
    )
    parser.add_argument("--ordinary", type=absolute, required=True, help="a text-heavy deck without overlays")
    parser.add_argument("--overlays", type=absolute, required=True, help="a deck whose slides build up")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--pages", type=int, default=32, help="prompts in the same-prompt comparisons")
    parser.add_argument("--job-pages", type=int, help="use only so many pages of each deck")
    parser.add_argument("--vision-pages", type=int, nargs=2, default=(2, 5), metavar=("FIRST", "LAST"))
    parser.add_argument("--large", type=int, nargs=2, default=(16, 64), metavar=("PROMPTS", "TOKENS"))
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument(
        "--keep", type=absolute, help="a folder that keeps finished sections, to go on after a stop"
    )
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments, arguments.keep or Path(scratch))
        bench.scratch.mkdir(parents=True, exist_ok=True)
        sections = [bench.kept(name, partial(MEASURES[name], bench)) for name in arguments.only]
    preamble = (
        "Written by `python -m benchmarks.compare`; [performance.md](performance.md) says how to read "
        f"it. The model is {bench.files.name}, on {usable_cores()} {platform.machine()} cores. Contenders "
        f"take turns, each freshly loaded, and figures are medians of {arguments.runs} runs."
    )
    print(write_report(sections, preamble, arguments.out))


if __name__ == "__main__":
    main()
