"""Runs functions in a child process, since a compiler may abort or never end."""

import gc
import multiprocessing
import os
import sys

# A compiler's leaks, and the damage of an error that it survived, end with the child.
CALLS_OF_A_CHILD = 200


class Crash(Exception):
    pass


class Worker:
    """The child is a fork, so it has what this process has imported."""

    def __init__(self, seconds: float):
        self._seconds, self._process, self._calls = seconds, None, 0

    def __call__(self, function, *arguments):
        if self._process is None:
            context = multiprocessing.get_context("fork")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs, self._pipe), daemon=True)
            self._process.start()
            theirs.close()
        self._pipe.send((function, arguments))
        try:
            if not self._pipe.poll(self._seconds):
                self.stop()
                raise Crash(f"no end after {self._seconds:g} s")
            result = self._pipe.recv()
        except EOFError:
            self._process.join()
            raise Crash(f"status {self.stop()}") from None
        self._calls += 1
        if self._calls >= CALLS_OF_A_CHILD:
            self.stop()
        return result

    def stop(self) -> int | None:
        process, self._process, self._calls = self._process, None, 0
        if process is None:
            return None
        process.kill()
        process.join()
        return process.exitcode


def _serve(pipe, parents_end) -> None:
    parents_end.close()
    gc.freeze()
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    while True:
        function, arguments = pipe.recv()
        pipe.send(function(*arguments))
