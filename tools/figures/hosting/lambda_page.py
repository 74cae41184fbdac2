"""The Lambda handler against the command line, and its response times on this machine.

    python -m tools.figures.hosting.lambda_page PHOTOS [--market amazon] [--cold 3]

Each cold start is a new process with an empty cache, which gets the weights from a moto server on loopback.
"""

import argparse
import json
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import boto3
from moto.server import ThreadedMotoServer

from deploy.loopback import event_of
from deploy.zips import add_own_code
from twicelook.models.weights import CHECKPOINTS, fetch_models

# One execution environment: an event a line in, and a line out with its response and the totals so far.
_ENVIRONMENT = """
import json, sys, time
from deploy.photo_page.handler import handle
for line in sys.stdin:
    response = handle(json.loads(line))
    peak = next(int(row.split()[1]) for row in open("/proc/self/status") if row.startswith("VmHWM"))
    print(json.dumps({"response": response, "cpu": time.process_time(), "peak_kb": peak}), flush=True)
"""


def invoke(bundle: Path, events: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """In turn, in one new process. The first event's times include starting it."""
    calls: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as cache:
        started, spent = time.perf_counter(), 0.0
        with subprocess.Popen(
            [sys.executable, "-c", _ENVIRONMENT],
            cwd=bundle,
            env=os.environ | {"XDG_CACHE_HOME": cache, "TWICELOOK_MODELS": "s3://weights/models"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            assert process.stdin and process.stdout
            for event in events:
                print(json.dumps(event), file=process.stdin, flush=True)
                call = json.loads(process.stdout.readline())
                if call["response"]["statusCode"] != 200:
                    raise SystemExit(f"{event['rawQueryString']}: {call['response']['body']}")
                calls.append(call | {"cpu": call["cpu"] - spent, "wall": time.perf_counter() - started})
                started, spent = time.perf_counter(), call["cpu"]
    return calls


@contextmanager
def weights_on_s3() -> Iterator[None]:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    os.environ.update(
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
    )
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="weights")
    for source, path in zip(CHECKPOINTS, fetch_models(), strict=True):
        s3.put_object(Bucket="weights", Key=f"models/{source.place}", Body=path.read_bytes())
    yield
    server.stop()


def show_times(what: str, calls: list[dict[str, Any]]) -> None:
    cpu, wall = ([call[clock] for call in calls] for clock in ("cpu", "wall"))
    print(
        f"{what}, n={len(calls)}: CPU median {statistics.median(cpu):.2f} s, most {max(cpu):.2f} s; "
        f"wall median {statistics.median(wall):.2f} s, most {max(wall):.2f} s",
        file=sys.stderr,
    )


def compare(photos: list[dict[str, Any]], calls: list[dict[str, Any]]) -> None:
    verdicts = files = 0
    for photo, call in zip(photos, calls, strict=True):
        answer = json.loads(call["response"]["body"])
        same_verdict = all(answer["photo"][key] == photo[key] for key in ("verdict", "reasons"))
        ready = answer["ready"] and b64decode(answer["ready"]["base64"])
        same_file = ready == (photo["output"] and Path(photo["output"]).read_bytes())
        verdicts, files = verdicts + same_verdict, files + bool(ready and same_file)
        if not (same_verdict and same_file):
            print(
                f"{photo['file']}: {photo['verdict']} and {answer['photo']['verdict']} {answer['warnings']}"
            )
    ready = sum(bool(photo["output"]) for photo in photos)
    print(f"{verdicts} of {len(photos)} verdicts and {files} of {ready} files match the command's.")
    print(
        f"Largest response: {max(len(json.dumps(call['response'])) for call in calls):,} bytes",
        file=sys.stderr,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--market", default="amazon")
    parser.add_argument("--cold", type=int, default=3, help="how many cold starts of each kind")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, weights_on_s3():
        bundle, out = Path(scratch, "bundle"), Path(scratch, "out")
        add_own_code(bundle)
        command = [str(Path(sys.executable).with_name("twicelook")), "check", str(options.photos)]
        checked = subprocess.run(
            [*command, "--out", str(out), "--market", options.market, "--jobs", "1", "--json"],
            stdout=subprocess.PIPE,
        )
        photos = json.loads(checked.stdout)["photos"]
        check = f"/api/check?market={options.market}"
        uploads = [event_of("POST", check, Path(photo["file"]).read_bytes()) for photo in photos]
        kinds = {
            "the page": event_of("GET", "/"),
            "the sample on white": event_of("POST", f"{check}&sample=clean"),
            "the sample on a table": event_of("POST", f"{check}&sample=on-a-table"),
        }
        warm = invoke(bundle, [kinds["the sample on a table"], *uploads])[1:]
        compare(photos, warm)
        show_times("Warm, the photos", warm)
        for what, event in kinds.items():
            pairs = [invoke(bundle, [event, event]) for _ in range(options.cold)]
            show_times(f"Cold, {what}", [cold for cold, _ in pairs])
            show_times(f"Warm, {what}", [again for _, again in pairs])
        usual, start = (
            statistics.median(call["wall"] for call in calls) for calls in (warm, [cold for cold, _ in pairs])
        )
        print(
            f"A photo takes {usual:.1f} s (median), or a cut-out {start:.1f} s from cold. "
            f"Peak memory is {warm[-1]['peak_kb'] / 1024:,.0f} MiB."
        )


if __name__ == "__main__":
    main()
