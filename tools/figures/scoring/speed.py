"""Time scoring beside its peers, on simulated data. Needs: pip install ultrafast-pycocotools hotcoco

Every measurement is a fresh process that reports CPU seconds after its imports, and its peak memory.
"""

import argparse
import contextlib
import io
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

IMAGES, SKUS, PRODUCTS, PREDICTIONS, RESAMPLES = 6000, 200, 12, 30, 1000


def write_data(folder, scale):
    import numpy as np

    from tools.figures.scoring.simulated import baskets, detector

    random = np.random.default_rng(0)
    truth = baskets(random, IMAGES * scale, SKUS, PRODUCTS)
    (folder / "truth.json").write_text(json.dumps(truth))
    for name, fault_rate in (("a", 0.06), ("b", 0.05)):
        results = detector(random, truth, fault_rate, 0, total=IMAGES * scale * PREDICTIONS)
        (folder / f"{name}.json").write_text(json.dumps(results))


def peer_scores(peer, folder, names):
    truth = peer.COCO(str(folder / "truth.json"))
    evaluators = [peer.COCOeval(truth, truth.loadRes(str(folder / name)), "bbox") for name in names]
    for evaluator in evaluators:
        evaluator.evaluate()
    return evaluators


def job(name, folder, number):
    """Import what a measurement needs, and return the work to time."""
    if name == "data":
        return lambda: write_data(folder, number)
    if name == "twicelook":
        import numpy.ma  # noqa: F401 (NumPy imports it on the first call of unique)

        from twicelook import evaluate

        files = [folder / "a.json", folder / "b.json"] if number else folder / "a.json"
        return lambda: evaluate(folder / "truth.json", files, resamples=number).methods[0].ap
    if name == "hotcoco":
        import hotcoco

        return lambda: hotcoco.compare(*peer_scores(hotcoco, folder, ["a.json", "b.json"]), number)[
            "metrics_a"
        ]["AP"]
    import ultrafast_pycocotools

    def score():
        (evaluator,) = peer_scores(ultrafast_pycocotools, folder, ["a.json"])
        evaluator.accumulate()
        evaluator.summarize()
        return float(evaluator.stats[0])

    return score


def measure_here(name, folder, number):
    work = job(name, Path(folder), int(number))
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        ap = work()
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        json.dumps(
            {"seconds": seconds, "mb": peak / (2**20 if sys.platform == "darwin" else 2**10), "ap": ap}
        )
    )


def measure(name, folder, number=0):
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
    command = [sys.executable, "-m", __spec__.name, "--job", name, str(folder), str(number)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=os.environ | threads)
    return json.loads(done.stdout.splitlines()[-1])


def report(title, runs):
    seconds = statistics.median(run["seconds"] for run in runs)
    peak = max(run["mb"] for run in runs)
    print(f"| {title} | {seconds:.2f} | {peak:.0f} | {runs[0]['ap']:.12f} |", flush=True)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peer-resamples", type=int, default=RESAMPLES, help="fewer are scaled up to 1,000")
    parser.add_argument("--job", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        return measure_here(*options.job)
    print("| job | CPU s | peak MB | AP |")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        measure("data", small, 1)
        measure("data", large, 10)
        # Taking turns spreads any drift in the machine's speed evenly.
        turns = [
            (measure("twicelook", small), measure("ultrafast", small), measure("twicelook", large))
            for _ in range(options.repeats)
        ]
        titles = ("twicelook, load and score", "ultrafast-pycocotools", "twicelook, ten times the data")
        ours, peer, tenfold = map(report, titles, zip(*turns, strict=True))
        compared = report("twicelook, two models, 1,000 resamples", [measure("twicelook", small, RESAMPLES)])
        count = options.peer_resamples
        rival = report(f"hotcoco, two models, {count:,} resamples", [measure("hotcoco", small, count)])
        if count != RESAMPLES:
            fixed = report("hotcoco, two models, no resamples", [measure("hotcoco", small)])
            rival = fixed + (rival - fixed) * RESAMPLES / count
    print(f"load and score: {ours / peer:.2f}x the CPU of ultrafast-pycocotools")
    print(
        f"comparison: {rival / compared:.1f}x faster than hotcoco{' (extrapolated)' * (count != RESAMPLES)}"
    )
    print(f"ten times the data: {tenfold / ours:.1f}x the time")


if __name__ == "__main__":
    main()
