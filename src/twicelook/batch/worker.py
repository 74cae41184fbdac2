"""A worker process: takes pickled (function, item, hardware) on stdin, and answers on stdout."""

import os
import pickle
import queue
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

import cv2

from twicelook.batch.pool import Begun, Failure
from twicelook.core.errors import TwicelookError
from twicelook.core.files import take_over_stdin
from twicelook.core.privacy import quoted


def _receive(pipe: IO[bytes], tasks: "queue.Queue[Any]") -> None:
    try:
        while True:
            tasks.put(pickle.load(pipe))
    finally:
        os._exit(1)  # the pipe closes when the parent dies, even by kill -9, and no orphan may go on writing


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get into the answers
    for module in sys.argv[1:]:
        import_module(module)
    tasks: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=_receive, args=(take_over_stdin(), tasks), daemon=True).start()

    def say(message: object) -> None:
        answers.write(pickle.dumps(message))
        answers.flush()

    while True:
        function, item, hardware = tasks.get()
        cv2.setNumThreads(hardware.threads)
        say(Begun())
        try:
            with hardware.in_use():
                answer = function(item)
        except TwicelookError as error:
            answer = error
        except Exception as error:
            answer = Failure("crashed", quoted(f"{type(error).__name__}: {error}").strip())
        say(answer)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        _serve()
    os._exit(1)
