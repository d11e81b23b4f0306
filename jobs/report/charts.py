"""Where the marks of a line chart go, in the units of its SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

LEFT, RIGHT, TOP, BOTTOM = 52, 500, 12, 216

Point = tuple[float, float]


@dataclass(frozen=True)
class LineChart:
    lines: dict[str, list[tuple[float, float, str]]]  # x, y and what the point says
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def line_chart(series: Mapping[str, Sequence[Point]], log_x: bool = False) -> LineChart | None:
    """Shares, from 0 to 1, against x."""
    series = {name: sorted(points) for name, points in series.items() if points}
    if not series:
        return None
    xs = sorted({x for points in series.values() for x, _ in points})
    ys = _round_ticks([y for points in series.values() for _, y in points])
    warp: Callable[[float], float] = math.log if log_x else float

    def across(x: float) -> float:
        span = warp(xs[-1]) - warp(xs[0])
        share = (warp(x) - warp(xs[0])) / span if span else 0.5
        return round(LEFT + 12 + share * (RIGHT - LEFT - 24), 1)

    def down(y: float) -> float:
        return round(BOTTOM - (y - ys[0]) / (ys[-1] - ys[0]) * (BOTTOM - TOP), 1)

    def spelled(x: float) -> str:
        return f"{x:.3g}" if log_x else f"{x:.0f}"

    x_ticks: list[tuple[float, str]] = []
    for x in xs:
        if not x_ticks or across(x) - x_ticks[-1][0] > 44:
            x_ticks.append((across(x), spelled(x)))
    return LineChart(
        {
            name: [(across(x), down(y), f"{name} at {spelled(x)}: {y:.2%}") for x, y in points]
            for name, points in series.items()
        },
        x_ticks,
        [(down(y), f"{100 * y:.4g}%") for y in ys],
    )


def _round_ticks(values: Sequence[float]) -> list[float]:
    """At most seven round values that span these."""
    low, high = min(values), max(values)
    steps = [digit * 10.0**power for power in range(-3, 3) for digit in (1, 2, 5)]
    step = next((step for step in steps if high - low <= 5 * step), high - low)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    first -= first == last > 0
    return [number * step for number in range(first, max(last, first + 1) + 1)]
