"""Photos from and to a local S3 server (moto) on Dask workers, against a local run. About 3 minutes.

Run: python -m tools.figures.photos.scale PHOTOS [COUNT]
"""

import logging
import os
import signal
import sys
import tempfile
import time
from itertools import chain, cycle, islice
from pathlib import Path

import boto3
from distributed import Client, LocalCluster
from moto.server import ThreadedMotoServer

import twicelook

CORE_HOUR, WRITES, READS = 0.04, 0.005, 0.0004  # assumed, in dollars; the last two for 1,000 requests


def on_cluster(workers, source, out, kill_at=None):
    """The result, and photos a second from the fourth answer on, by when the models are loaded."""
    where = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, processes=True, **where) as cluster,
        Client(cluster) as client,
    ):
        victim, times = next(iter(client.run(os.getpid).values())), []

        def progress(done, total):
            times.append(time.perf_counter())
            if done == kill_at:
                os.kill(victim, signal.SIGKILL)

        result = twicelook.check(
            source, market="amazon", out=out, scheduler=cluster.scheduler_address, progress=progress
        )
    return result, (len(times) - 5) / (times[-1] - times[4])


def main(photos, count=100):
    logging.disable(logging.WARNING)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    os.environ |= {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
    }
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="shop")
    phone = sorted(Path(photos, "phone").iterdir())[::2]
    others = (sorted(Path(photos, name).iterdir()) for name in ("unusable", "clean", "small-on-white"))
    files = [*phone[::2], *chain(*others)]
    with tempfile.TemporaryDirectory() as folder:
        for number, file in enumerate(islice(cycle(files), int(count))):
            Path(folder, name := f"{number:04}-{file.name}").symlink_to(file.resolve())
            s3.upload_file(str(file), "shop", f"mixed/{name}")
        local = twicelook.check(folder, market="amazon")
    remote, _ = on_cluster(2, "s3://shop/mixed", "s3://shop/out", kill_at=int(count) // 2)
    same = sum(
        (a.name, a.verdict) == (b.name, b.verdict) for a, b in zip(local.photos, remote.photos, strict=True)
    )
    ready = {
        f"s3://shop/{each['Key']}"
        for each in s3.list_objects_v2(Bucket="shop", Prefix="out/ready/")["Contents"]
    }
    usable = {photo.output for photo in remote.photos if photo.usable}
    print(
        f"{same} of {len(local.photos)} verdicts match a local run. Ready files: {len(usable - ready)} lost, "
        f"{len(ready - usable)} too many.",
        flush=True,
    )
    for file in phone:
        s3.upload_file(str(file), "shop", f"phone/{file.name}")
    one, two = (on_cluster(workers, "s3://shop/phone", f"s3://shop/out-{workers}")[1] for workers in (1, 2))
    print(f"Phone photos a second: {one:.3f} on one worker and {two:.3f} on two.")
    hours, requests = 2e6 / two / 3600, 1000 * (2 * WRITES + 3 * READS)
    print(f"A million take {hours:.0f} core-hours: ${hours * CORE_HOUR:.0f}, and ${requests:.0f} for S3.")
    server.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
