"""The comparison as a Markdown page and a chart."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from statistics import median


@dataclass
class Timing:
    name: str
    seconds: list[float] = field(default_factory=list)
    prompt_tokens: list[int] = field(default_factory=list)
    generated_tokens: list[int] = field(default_factory=list)

    @property
    def median(self) -> float:
        return median(self.seconds)


@dataclass
class Result:
    measure: str
    value: float
    target: float
    unit: str = "x"
    at_most: bool = False

    def row(self) -> str:
        met = self.value <= self.target if self.at_most else self.value >= self.target
        target = f"{'at most' if self.at_most else 'at least'} {self.target:g}{self.unit}"
        return (
            f"| {self.measure} | {self.value:.2f}{self.unit} | {target} | {'met' if met else '**missed**'} |"
        )


@dataclass
class Section:
    title: str
    method: str
    timings: list[Timing]
    results: list[Result]

    def markdown(self) -> str:
        rows = [
            f"| {each.name} | {each.median:.2f} | {min(each.seconds):.2f} to {max(each.seconds):.2f} "
            f"| {median(each.prompt_tokens):,.0f} | {median(each.generated_tokens):,.0f} |"
            for each in self.timings
        ]
        head = ["| | Median, s | Range, s | Prompt tokens | Generated tokens |", "|---|---|---|---|---|"]
        return "\n".join([f"## {self.title}", "", self.method, *(["", *head, *rows] if rows else [])])


def write_report(sections: list[Section], preamble: str, folder: Path) -> str:
    results = [result for section in sections for result in section.results]
    table = ["| Measure | Result | Target | |", "|---|---|---|---|", *(result.row() for result in results)]
    parts = [
        "# Benchmark",
        preamble,
        "![The speed ratios of the table](images/benchmark.svg)",
        "\n".join(table),
    ]
    page = "\n\n".join([*parts, *(section.markdown() for section in sections)]) + "\n"
    (folder / "images").mkdir(parents=True, exist_ok=True)
    (folder / "benchmark.md").write_text(page, encoding="utf-8")
    chart = _chart([result for result in results if not result.at_most])
    (folder / "images" / "benchmark.svg").write_text(chart, encoding="utf-8")
    return page


def _chart(results: list[Result]) -> str:
    """A bar for each ratio, with a tick at its target. The scale is capped, so an outlier hides nothing."""
    left, per_unit, row, longest = 420, 62, 28, 6
    height = row * len(results) + 44
    shapes = [f'<rect width="860" height="{height}" fill="#fff"/>']
    for index, result in enumerate(results):
        y, width = 10 + index * row, min(result.value, longest) * per_unit
        label_at = left + max(width, result.target * per_unit) + 8
        shapes += [
            f'<text x="{left - 10}" y="{y + 14}" text-anchor="end">{escape(result.measure)}</text>',
            f'<rect x="{left}" y="{y}" width="{width:.0f}" height="19" fill="#3b78b5"/>',
            f'<rect x="{left + result.target * per_unit:.0f}" y="{y - 2}" width="2" height="23"/>',
            f'<text x="{label_at:.0f}" y="{y + 14}">{result.value:.2f}x</text>',
        ]
    shapes.append(f'<text x="{left}" y="{height - 12}">Ticks mark the targets</text>')
    frame = f'viewBox="0 0 860 {height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>\n"])
