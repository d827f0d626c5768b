"""Writes the events that events.go reads. It binds what it needs at import, since tests mock the standard library."""

from __future__ import annotations

import os
from json import dumps
from os import O_APPEND, O_CREAT, O_WRONLY, close, environ, getpid, urandom, write
from os import open as open_fd

HOOKS = os.path.dirname(os.path.abspath(__file__))
MESSAGE_LIMIT = 4000


class Report:
    """One run of a runner. While it is open, other runners in this process and its children do not report."""

    def __init__(self, runner: str) -> None:
        self.path = os.path.join(HOOKS, "reports", runner + "." + urandom(8).hex())
        self.pid = getpid()
        del environ["BRIDLE_HOOKS"]
        self.send("start")

    def send(self, event: str, message: str = "", **fields: str | int) -> None:
        if getpid() != self.pid:
            return
        if len(message) > MESSAGE_LIMIT:
            message = message[: MESSAGE_LIMIT // 2] + "\n[...]\n" + message[-MESSAGE_LIMIT // 2 :]
        if "name" in fields:
            fields["name"] = str(fields["name"])[:1000]
        try:
            # Opened each time, since a test may close descriptors that are not its own.
            fd = open_fd(self.path, O_WRONLY | O_APPEND | O_CREAT, 0o600)
            write(fd, (dumps(dict(fields, event=event, message=message)) + "\n").encode())
            close(fd)
        except OSError:
            pass

    def end(self, status: int) -> None:
        self.send("end", exit=status)
        environ["BRIDLE_HOOKS"] = HOOKS


def claim(runner: str) -> Report | None:
    """Return a report to write, unless this run was started by a test."""
    return Report(runner) if environ.get("BRIDLE_HOOKS") == HOOKS else None
