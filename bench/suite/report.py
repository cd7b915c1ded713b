"""Prints each result as it comes, and remembers which missed their targets."""

import statistics
from collections.abc import Sequence

from .measure import Sample

misses: list[str] = []


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def median(samples: Sequence[Sample]) -> float:
    return statistics.median(sample.seconds for sample in samples)


def peak(samples: Sequence[Sample]) -> float:
    return max(sample.peak_mib or 0 for sample in samples)


def side(name: str, samples: Sequence[Sample]) -> None:
    times = sorted(sample.seconds * 1000 for sample in samples)
    words = [f"{figure(median(samples) * 1000)} ms ({figure(times[0])} to {figure(times[-1])}, {len(times)} runs)"]
    if cpu := [sample.cpu_seconds for sample in samples if sample.cpu_seconds is not None]:
        words.append(f"CPU {figure(statistics.median(cpu) * 1000)} ms")
    if peak(samples):
        words.append(f"peak {figure(peak(samples))} MiB")
    print(f"  {name:<18}{', '.join(words)}", flush=True)


def verdict(work: str, result: str, is_met: bool) -> None:
    print(f"  {'met' if is_met else 'MISSED':<18}{result}", flush=True)
    if not is_met:
        misses.append(f"{work}: {result}")


def ratio(above: Sequence[Sample], below: Sequence[Sample]) -> tuple[float, str]:
    """That of the medians, and the same with its spread, from the least to the most favourable pair of runs."""
    upper, lower = ([sample.seconds for sample in samples] for samples in (above, below))
    middle = median(above) / median(below)
    return middle, f"{figure(middle)} ({figure(min(upper) / max(lower))} to {figure(max(upper) / min(lower))})"


def faster(work: str, ours: Sequence[Sample], baseline: str, theirs: Sequence[Sample], times: float) -> None:
    print(work)
    side("reeve", ours)
    side(baseline, theirs)
    value, spread = ratio(theirs, ours)
    verdict(work, f"{spread} times as fast; the target is {times:g}", value >= times)


def within(work: str, name: str, ours: Sequence[Sample], base: str, theirs: Sequence[Sample], times: float) -> None:
    print(work)
    side(name, ours)
    side(base, theirs)
    value, spread = ratio(ours, theirs)
    verdict(work, f"{spread} times as long; the target is at most {times:g}", value <= times)


def memory(work: str, ours: float, theirs: float, share: float) -> None:
    verdict(work, f"{figure(ours / theirs)} times the memory; the target is at most {share:g}", ours <= theirs * share)
