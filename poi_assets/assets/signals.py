"""Stopping on Ctrl-C or SIGTERM even as a Dagster run ends, when Dagster drops the signal."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

STOPPING = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def watching_signals() -> Iterator[None]:
    """Raises KeyboardInterrupt after the block if a signal came during it, whichever handler got it."""
    reader, writer = os.pipe()
    with ExitStack() as stack:
        for end in (reader, writer):
            os.set_blocking(end, False)
            stack.callback(os.close, end)
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer))
            # Dagster leaves SIGTERM with the handler of SIGINT, which a background job ignores.
            for number in STOPPING:
                stack.callback(signal.signal, number, signal.getsignal(number))
            if not callable(signal.getsignal(signal.SIGINT)):
                signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            yield
        finally:  # DuckDB turns a signal into an error of its own
            with suppress(BlockingIOError):
                if set(os.read(reader, 1 << 16)) & set(STOPPING):
                    raise KeyboardInterrupt
