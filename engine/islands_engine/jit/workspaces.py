"""Working memory that is too large for a thread's stack. Compiled code gets it as one pointer."""

import mmap
import threading
from typing import Any

import numba
import numpy as np


class PerThread(threading.local):
    """A record for each thread. Nothing in it outlives the kernel call that put it there.

    Its pages take memory only once they are used, so room for the largest job costs a small one
    nothing. Arrays of whole cache lines should come first, to stay aligned.
    """

    def __init__(self, fields: list[tuple[Any, ...]]) -> None:
        dtype = np.dtype(fields, align=True)
        pages = mmap.mmap(-1, dtype.itemsize, access=mmap.ACCESS_COPY)
        self.record, self.type = np.frombuffer(pages, dtype)[0], numba.from_dtype(dtype)
