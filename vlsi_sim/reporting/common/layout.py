"""Numbers, tables and paragraphs as plain text."""

import math
import textwrap
from collections.abc import Iterable, Sequence

WIDTH = 96
UNKNOWN = "–"

Row = Sequence[str]


def number(value: float | None, digits: int = 4) -> str:
    if value is None or math.isnan(value):
        return UNKNOWN
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def with_error(value: float | None, sem: float | None, digits: int = 4) -> str:
    """A mean ± its standard error."""
    if value is None or sem is None or not math.isfinite(sem + value):
        return number(value, digits)
    if value and sem:
        # The mean has no digit beyond the last of its error.
        beyond = math.floor(math.log10(abs(value))) - math.floor(math.log10(sem))
        digits = min(max(beyond + 2, 1 if abs(value) < 10 else 4), digits)
    return f"{number(value, digits)} ± {number(sem, 2)}"


def percent(share: float | None, sem: float | None = None) -> str:
    if share is None or math.isnan(share):
        return UNKNOWN
    # One die in 10,000 that fails must not round away to a yield of 100.0%.
    decimals = math.ceil(round(-math.log10(1 - share), 6)) - 2 if 1e-9 < 1 - share < 1e-3 else 1
    error = f" ± {100 * sem:.{decimals}f}" if sem is not None and math.isfinite(sem) else ""
    return f"{100 * share:.{decimals}f}{error}%"


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def table(rows: Iterable[Row]) -> str:
    """Columns aligned on the left. A row's last cell may run on, and does not widen its column."""
    rows = list(rows)
    columns = range(max(map(len, rows), default=0))
    widths = [max((len(row[k]) for row in rows if k < len(row) - 1), default=0) for k in columns]
    lines = ("   ".join(map(str.ljust, row, widths)) for row in rows)
    return "\n".join(f"  {line}".rstrip() for line in lines)


def paragraph(text: str | None) -> str:
    return textwrap.fill(text or "", WIDTH, break_on_hyphens=False)


def section(title: str, rows: Iterable[Row]) -> str:
    body = table(rows)
    return f"{title}\n{body}" if body else ""


class Page(str):
    """The text that is printed, which carries the longer one that `--verbose` prints."""

    in_full: str


def page(*blocks: str) -> Page:
    """The blocks that are not empty, with a blank line between them."""
    made = Page("\n\n".join(filter(None, blocks)))
    whole = (each.in_full if isinstance(each, Page) else each for each in blocks)
    made.in_full = "\n\n".join(filter(None, whole))
    return made


def detail(*blocks: str, briefly: str = "") -> Page:
    """Blocks of a page that only `--verbose` prints. None may bear on a verdict."""
    made = Page(briefly)
    made.in_full = page(*blocks).in_full
    return made
