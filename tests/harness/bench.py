"""Runs things in turn, and prints medians with their spread and ratios."""
import collections
import statistics

import pytest

# A row that is known to fall short, or that varies much, has a limit beyond its aim, so that it gets no worse.
Row = collections.namedtuple("Row", "name baseline aim limit", defaults=[None])


def in_turn(runs, **timers):
    """Each timer returns seconds."""
    times = {name: [] for name in timers}
    for _ in range(runs):
        for name, timer in timers.items():
            times[name].append(timer())
    return times


def show(title, times):
    print(f"\n{title}")
    for name, runs in times.items():
        print(f"  {name:24} {statistics.median(runs):7.2f} s ({min(runs):.2f} to {max(runs):.2f}; {len(runs)} runs)")


def judge(times, *rows):
    """Prints each ratio beside its aim. One between its aim and its limit is an expected failure, never a pass."""
    missed, beyond = [], []
    for row in rows:
        ratio = statistics.median(times[row.name]) / statistics.median(times[row.baseline])
        figure = f"{row.name} to {row.baseline}: {ratio:.3g}"
        print(f"  {figure}; the aim of {row.aim:.3g} is {'met' if ratio <= row.aim else 'NOT met'}")
        if ratio > (limit := row.limit or row.aim):
            beyond.append(f"{figure}, over the limit of {limit:.3g}")
        elif ratio > row.aim:
            missed.append(f"{figure}, over the aim of {row.aim:.3g}")
    assert not beyond, "; ".join(beyond)
    if missed:
        pytest.xfail("; ".join(missed))
