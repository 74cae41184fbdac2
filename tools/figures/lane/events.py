"""What storing and delivering lanes' events costs, in CPU time and memory.

    python -m tools.figures.lane.events [EVENTS]

The events are baskets of ten lines. They are stored while a webhook is down, and sent once it is back. The
webhook is on loopback, in a process of its own, so that its time is not counted.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from twicelook.api.footage.shop_file import Shop
from twicelook.checkout.prices import Prices
from twicelook.lane.live.events import BasketEvent
from twicelook.lane.outputs.webhook import Webhook
from twicelook.workspace.footage.lanes.days import Origin
from twicelook.workspace.footage.lanes.registry import Lanes
from twicelook.workspace.store.folder import Workspace

BURST = 10


class Taker(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def store(journal, count):
    skus = [f"Product {number}" for number in range(10)]
    bill = Prices(dict.fromkeys(skus, Decimal("1.80"))).bill(skus)
    about = {"lane": "a", "time": 0, "transaction": "1", "ended": False, "frames": 0, "dropped": 0}
    event, in_lane, started = BasketEvent(**dict(bill), sale=bill, **about), 0.0, time.process_time()
    for number in range(1, count + 1):
        before = time.thread_time()
        journal.add(Origin("a", outgoing=True), event)
        in_lane += time.thread_time() - before
        if number % BURST == 0:
            journal.catch_up(60)
        if number in (count // 10, count):
            print(f"Peak memory with {number:,} events waiting: {peak_megabytes():.0f} MB")
    spent = time.process_time() - started
    print(
        f"Storing: {1e3 * spent / count:.2f} ms an event, of which the lane has {1e3 * in_lane / count:.3f}"
    )


def main(count):
    with tempfile.TemporaryDirectory() as home, HTTPServer(("127.0.0.1", 0), Taker) as server:
        taker = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
        workspace, url = Workspace.open(Path(home)), f"http://127.0.0.1:{server.server_port}"
        lanes = Lanes(workspace, Shop([], [Webhook(name="webhook", url=url)]))
        with lanes.running():
            store(lanes.journal, count)
            started = time.process_time()
            taker.start()
            while lanes.state().receivers[0].waiting:
                time.sleep(1)
            print(f"Sending: {1e3 * (time.process_time() - started) / count:.2f} ms an event")
        taker.terminate()
        workspace.scrub()
        print(f"On disk: {workspace.database.path.stat().st_size / count / 1e3:.1f} kB an event")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)
