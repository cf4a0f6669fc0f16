"""Working memory that is too large for a thread's stack. Compiled code gets it as one pointer."""

import mmap
import threading
import weakref
from typing import Any

import numba
import numpy as np


class PerThread:
    """A record for each thread. Nothing in it outlives the kernel call that put it there.

    Its pages take memory only once they are used, so room for the largest job costs a small one
    nothing. Arrays of whole cache lines should come first, to stay aligned.
    """

    def __init__(self, fields: list[tuple[Any, ...]]) -> None:
        self._dtype, self._local = np.dtype(fields, align=True), threading.local()
        self.type = numba.from_dtype(self._dtype)
        self._spare: list[mmap.mmap] = []  # left by threads that ended; new pages are slow

    @property
    def record(self) -> Any:
        if not hasattr(self._local, "record"):
            try:
                pages = self._spare.pop()
            except IndexError:
                pages = mmap.mmap(-1, self._dtype.itemsize, access=mmap.ACCESS_COPY)
            records = np.frombuffer(pages, self._dtype)
            weakref.finalize(records, self._spare.append, pages)
            self._local.record = records[0]
        return self._local.record
