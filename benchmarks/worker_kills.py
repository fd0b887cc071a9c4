"""kill -9 of the shared worker, or of one of its callers, while two commands use the real networks.

    python benchmarks/worker_kills.py [KILLS]

Whoever lives must give the answer of a run that was left alone, and there is never more than one worker.
"""

import json
import random
import subprocess
import sys
import time

from client import command, own_worker, timed_command, workers
from resized import two_objects


def begin(folder, environment, calls, name):
    """Each has a new data folder, so that it needs the worker."""
    return [
        subprocess.Popen(
            [*command("distance", call), "--json", "--home", folder / f"{name}-{number}"],
            env=environment,
            stdout=subprocess.PIPE,
        )
        for number, call in enumerate(calls)
    ]


def answer(process):
    result = json.loads(process.communicate(timeout=600)[0])
    return result.get("answer", result)


def main(folder, environment, total):
    calls, rng, faults, cut_short = two_objects(folder, 640, 2), random.Random(0), [], 0
    timed_command(environment, "distance", calls[0])
    start = time.perf_counter()
    right = [answer(each) for each in begin(folder, environment, calls, "alone")]
    seconds = time.perf_counter() - start
    for number in range(total):
        callers = begin(folder, environment, calls, number)
        time.sleep(rng.uniform(0.2, 0.8) * seconds)
        cut_short += any(each.poll() is None for each in callers)
        victim = callers[0] if number % 2 else workers(environment)[0]
        victim.kill()
        for caller, expected in zip(callers, right, strict=True):
            if caller is victim:
                caller.communicate()
            elif (given := answer(caller)) != expected:
                faults.append(f"kill {number} gave {given}")
        if (count := len(workers(environment))) != 1:
            faults.append(f"kill {number} left {count} workers")
    print(json.dumps({"kills": total, "with a call under way": cut_short, "faults": faults}))
    return bool(faults)


if __name__ == "__main__":
    with own_worker() as made:
        sys.exit(main(*made, int(sys.argv[1]) if sys.argv[1:] else 6))
