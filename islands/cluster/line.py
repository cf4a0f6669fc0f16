"""The connection between a run and the child that drives Ray for it."""

import pickle
import select
import socket
from typing import Any


class Line:
    """Carries one request and then its reply. Unlike a pipe, its socket can time out midway."""

    def __init__(self, end: socket.socket) -> None:
        self.end, self.reader = end, end.makefile("rb")

    def send(self, message: Any) -> None:
        with self.end.makefile("wb") as writer:
            pickle.dump(message, writer, pickle.HIGHEST_PROTOCOL)

    def has_message(self, seconds: float) -> bool:
        poll = select.poll()
        poll.register(self.end, select.POLLIN)
        return bool(poll.poll(1000 * seconds))

    def receive(self) -> Any:
        try:
            return pickle.load(self.reader)
        except pickle.UnpicklingError:
            raise EOFError from None

    def close(self) -> None:
        self.reader.close()
        self.end.close()
