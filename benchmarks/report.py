"""Measuring and printing. Every figure is printed as soon as it exists."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence


def heading(text: str) -> None:
    print(f"\n## {text}\n", flush=True)


def show(name: str, value: float, unit: str, note: str = "") -> None:
    digits = 0 if value >= 1000 else 1 if value >= 10 else 2
    print(f"{name:<68}{value:>8,.{digits}f} {unit:<8} {note}".rstrip(), flush=True)


def show_latency(name: str, milliseconds: list[float], flat_scan_ms: float | None = None) -> None:
    median = statistics.median(milliseconds)
    notes = [f"p95 {p95(milliseconds):.1f}"] if len(milliseconds) >= 20 else []
    if flat_scan_ms:
        notes.append(f"{median / flat_scan_ms:.2f} x flat scan")
    show(name, median, "ms", ", ".join(notes))


def p95(values: list[float]) -> float:
    return statistics.quantiles(values, n=20)[-1]


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def milliseconds_each(work: Callable[..., object], items: Iterable[object]) -> list[float]:
    return [1000 * seconds_of(lambda item=item: work(item)) for item in items]


def medians_in_turns(works: Sequence[Callable[..., object]], items: Iterable[object]) -> list[float]:
    """Each takes every item in turn, so that a busy moment costs them all alike. Returns milliseconds."""
    rounds = [[milliseconds_each(work, [item])[0] for work in works] for item in items]
    return [statistics.median(own) for own in zip(*rounds, strict=True)]
