"""What measure.mjs and jobTimer in timing.mjs do, for a contender in Python."""

import json
import sys
from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple


class Job(NamedTuple):
    run: Callable[[], float]  # Makes some steps, and returns the loss.
    steps: int
    learns: bool = True


def measure(job: Job, first: float, milliseconds: float) -> dict[str, float | str]:
    seconds: list[float] = []
    end = perf_counter() + milliseconds / 1000
    while not seconds or perf_counter() < end:
        start = perf_counter()
        last = job.run()
        seconds.append(perf_counter() - start)
    if job.learns and not last < first:
        return {"error": f"the loss went from {first} to {last}"}
    return {"ms": 1000 * min(seconds) / job.steps}


def serve(jobs: dict[str, Callable[[], Job]]) -> None:
    """Each line of the input asks for a row, in JSON, and gets a line in reply."""
    row = None
    for request in map(json.loads, sys.stdin):
        if request["row"] != row:
            row = request["row"]
            job = jobs[row]()
            first, _ = job.run(), job.run()
        print(json.dumps(measure(job, first, request["milliseconds"])), flush=True)
