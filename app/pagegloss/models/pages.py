"""A page as it was read, and as a model will see it. Pages are numbered from 1 everywhere."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol, Self

from pagegloss.models.emphasis import Emphasis, marked, within
from pagegloss.models.scans import OcrLayer

ReadAs = Literal["text", "ocr", "image"]
ReadMode = Literal["auto", "text", "ocr", "image"]
PageKind = Literal["slide", "paper", "book"]
PageRole = Literal["content", "title", "section", "closing"]
# Left, top, right and bottom, as shares (0 to 1) of the page as it is displayed.
Area = tuple[float, float, float, float]
# In a page's text, the words in its figures come last, after this line.
FIGURE_LABELS = "[Figure labels]\n"
# The reasons for leaving text out that do not hold for a task that copies the whole page.
MARGIN_REASONS = ("header", "footer", "page_number", "stamp")


class Word(NamedTuple):
    """A tuple, because a book has 100,000 of them to store and to pass between processes."""

    text: str
    area: Area


@dataclass(frozen=True)
class LeftOut:
    """Something that is on the page and is not sent to the model."""

    text: str  # empty for a drawing
    area: Area
    reason: str  # a code, such as "page_number", which `reading.why_left_out` puts into words


@dataclass(frozen=True)
class Tile:
    """A part of a page that is too dense for one picture."""

    area: Area
    text: str


@dataclass(frozen=True)
class Reading:
    """What is on a page, whatever the task or the model. It is stored once, apart from any note."""

    number: int
    text: str = ""  # without header and footer
    prose_end: int | None = None  # where in `text` the footnotes and figure labels begin
    emphasis: tuple[Emphasis, ...] = ()  # in `text`
    title: str = ""
    label: str = ""  # what the file calls the page, such as "iv", if not its number
    header: str = ""
    footer: str = ""
    words: tuple[Word, ...] = ()  # all that show, in reading order
    figures: tuple[Area, ...] = ()
    unread: tuple[Area, ...] = ()  # writing that neither the text layer nor OCR gives
    left_out: tuple[LeftOut, ...] = ()
    by_ocr: bool = False
    ocr: OcrLayer | None = None  # what the searchable PDF is written from
    scanned: bool = False  # the words are a picture, so `text` may hold misreadings
    formulas: bool = False  # there is maths that a line of text cannot hold
    unsure_layout: bool = False  # the rows or columns of a table could be read in another way
    blank: bool = False
    slide: bool = False
    role: PageRole = "content"
    speaker_notes: str = ""
    turn: int = 0  # how far clockwise the displayed page is from upright
    small_print: float = 0.0  # the size of the smallest type that matters, as a share of the upright height
    tiles: tuple[Tile, ...] = ()

    @property
    def needs_image(self) -> bool:
        return bool(self.figures or self.formulas or self.unsure_layout or self.scanned or self.unread)

    @property
    def whole_text(self) -> str:
        return "\n\n".join(filter(None, (self.header, self.text.replace(FIGURE_LABELS, ""), self.footer)))

    @property
    def whole_emphasis(self) -> tuple[Emphasis, ...]:
        return within(self.emphasis, -len(self.header) - 2 if self.header else 0, len(self.text))


class ReadingStore(Protocol):
    """The saved readings of one document. `key` names all that shaped a reading, apart from the page."""

    def load(self, number: int, key: str) -> Reading | None: ...

    def save(self, key: str, reading: Reading) -> None: ...


@dataclass(frozen=True)
class Heading:
    """One entry of a document's outline."""

    title: str
    page: int
    level: int = 1


@dataclass(frozen=True)
class Surroundings:
    """Where a page stands in its document. Any part may be empty."""

    title: str = ""
    outline: tuple[str, ...] = ()  # the same for every page of a document
    section: str = ""
    previous: str = ""  # the previous complete slide, or the end of the previous page


@dataclass(frozen=True)
class PageContent:
    """One page as a model will see it."""

    number: int
    text: str = ""
    read_as: ReadAs = "text"
    image: bytes | None = None  # PNG or JPEG
    # The text and the image of each part, if the print is too small to be read in `image`.
    tiles: tuple[tuple[str, bytes], ...] = field(default=(), repr=False)
    surroundings: Surroundings | None = None
    title: str = ""
    kind: PageKind = "slide"
    role: PageRole = "content"
    speaker_notes: str = ""
    margins: tuple[str, ...] = ()  # the header and the footer, if `text` holds them
    unseen_figure: bool = False  # a figure matters here, and the model is not shown it
    unsure_layout: bool = False  # the text may have the wrong rows or columns, and no image shows them
    unread_writing: bool = False  # some writing could not be read, and the model is not shown it
    blank: bool = False
    merged_into: int | None = None
    error: str | None = None  # why no request can be made, with the remedy
    emphasis: tuple[Emphasis, ...] = ()  # in `text`

    @property
    def parts(self) -> list[Self]:
        """What a model is asked about: each tile as a page of its own, or else the whole page."""
        tiles = [replace(self, text=text, image=image, tiles=(), emphasis=()) for text, image in self.tiles]
        return tiles or [self]

    def excerpt(self, start: int, end: int) -> Self:
        return replace(self, text=self.text[start:end], emphasis=within(self.emphasis, start, end))

    def marked_text(self, *, tags: bool = True) -> str:
        """With its emphasis, unless an image shows that."""
        return self.text if self.image else marked(self.text, self.emphasis, tags=tags)
