"""Results as a Markdown table and an SVG plot."""

from dataclasses import dataclass, field
from html import escape

from tools import CAISSON, OPENTOFU, TERRAFORM

FLOOR = "Plain loop"
COLUMNS = (CAISSON, OPENTOFU, TERRAFORM, FLOOR)
BAR_WIDTH, LINE_HEIGHT = 480, 20


@dataclass(frozen=True)
class Target:
    """The aim is the stricter bound, which tells whether more or less is better."""

    must: float
    aim: float

    def holds(self, bound: float, figure: float) -> bool:
        return figure >= bound if self.aim > self.must else figure <= bound


@dataclass(frozen=True)
class Row:
    work: str
    shown: dict[str, str]
    figure: float
    unit: str
    target: Target | None
    # Each tool's time, for the plot.
    seconds: dict[str, float] = field(default_factory=dict)

    def falls_short(self) -> bool:
        return self.target is not None and not self.target.holds(self.target.must, self.figure)

    def verdicts(self) -> list[str]:
        if self.target is None:
            return ["", ""]
        bounds = (self.target.must, self.target.aim)
        return [f"{bound:g}: {'yes' if self.target.holds(bound, self.figure) else '**no**'}" for bound in bounds]


def digits(figure: float) -> str:
    return f"{figure:.0f}" if figure >= 100 else f"{figure:#.3g}"


def seconds_text(seconds: float) -> str:
    return f"{digits(seconds)} s" if seconds >= 1 else f"{digits(seconds * 1000)} ms"


def table(rows: list[Row]) -> str:
    header = ["Work", *COLUMNS, "Result", "Must reach", "Aim"]
    lines = [header, ["---"] * len(header)]
    for row in rows:
        shown = (row.shown.get(column, "") for column in COLUMNS)
        lines.append([row.work, *shown, digits(row.figure) + row.unit, *row.verdicts()])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def plot(rows: list[Row]) -> str:
    """One panel for each race, each on a linear scale of its own."""
    shapes, y = [], 0
    for row in (row for row in rows if row.seconds):
        y += LINE_HEIGHT * 3 // 2
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{escape(row.work)}</text>')
        for name, seconds in row.seconds.items():
            y += LINE_HEIGHT
            width = max(1, round(BAR_WIDTH * seconds / max(row.seconds.values())))
            colour = "#0b6bcb" if name == CAISSON else "#9aa4b0"
            shapes.append(
                f'<text x="12" y="{y}">{name}</text>'
                f'<rect x="92" y="{y - 12}" width="{width}" height="15" fill="{colour}"/>'
                f'<text x="{98 + width}" y="{y}">{seconds_text(seconds)}</text>'
            )
    size = f'width="{BAR_WIDTH + 160}" height="{y + LINE_HEIGHT}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    background = f'<title>Wall-clock time; shorter is better</title><rect {size} fill="white"/>'
    return "\n".join([head, background, *shapes, "</svg>\n"])
