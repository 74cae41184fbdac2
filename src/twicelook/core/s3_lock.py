"""A lock in S3: an object that its holder keeps renewing. Conditional writes let only one run take it."""

import errno
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime

from filelock import Timeout

from twicelook.core.s3 import S3Path

RENEW_SECONDS, LAPSE_SECONDS = 5.0, 30.0


@contextmanager
def held(lock: S3Path) -> Iterator[threading.Event]:
    """Raises ``Timeout`` if a living run has it. Gives an event, which is set if another run takes it over.

    Only a renewal tells a living holder from a killed one, so this waits for one, or for the lock to lapse.
    """
    owner, lost, done = os.urandom(16).hex().encode(), threading.Event(), threading.Event()
    first = None
    while (version := _take(lock, owner, LAPSE_SECONDS)) is not None:
        if version != (first := first or version):
            raise Timeout(str(lock))
        time.sleep(RENEW_SECONDS / 5)

    def renew(last: bool = False) -> None:
        with suppress(OSError):  # the next try may get through
            if _take(lock, owner, None) is not None:
                lost.set()
            elif last:
                lock.unlink()

    def keep() -> None:
        while not (lost.is_set() or done.wait(RENEW_SECONDS)):
            renew()

    (keeper := threading.Thread(target=keep, daemon=True)).start()
    try:
        yield lost
    finally:
        done.set()
        keeper.join()
        renew(last=True)


def _take(lock: S3Path, owner: bytes, lapse: float | None) -> str | None:
    """Write the lock if it is ours or, given ``lapse``, if it is free or that old. Else give its version."""
    try:
        body, answer = lock.fetch()
    except FileNotFoundError:
        if lapse is None:
            return "gone"
        condition = {"IfNoneMatch": "*"}
    else:
        # By the server's clock alone, since machines disagree.
        now = parsedate_to_datetime(answer["ResponseMetadata"]["HTTPHeaders"]["date"])
        if not body.startswith(owner) and (
            lapse is None or (now - answer["LastModified"]).total_seconds() <= lapse
        ):
            return str(answer["ETag"])
        condition = {"IfMatch": answer["ETag"]}
    try:
        lock.write_bytes(owner + os.urandom(8).hex().encode(), **condition)
    except OSError as error:
        if error.errno not in (errno.EEXIST, errno.ENOENT):
            raise
        # Another run was quicker, or a repeated request met its own first try. Reading it again tells which.
        return _take(lock, owner, lapse)
    return None
