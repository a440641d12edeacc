"""Progress of long work, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_INTERVAL_S = 10.0


@contextmanager
def progress(title: str, *, lasting: bool = False) -> Iterator[Callable[[float], None]]:
    """Yield a function to be told the share that is done: a bar in a terminal, a line now and then in a log.

    A `lasting` one is still there when the work is done.
    """
    if sys.stderr is not None and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=not lasting, redirect_stdout=False) as bars:
            bar = bars.add_task(title, total=1.0)
            yield lambda share: bars.update(bar, completed=share)
            bars.update(bar, completed=1.0)
        return
    began_s = last_s = time.monotonic()

    def log(share: float) -> None:
        nonlocal last_s
        if time.monotonic() - last_s > LOG_INTERVAL_S:
            last_s = time.monotonic()
            print(f"{title}: {share:.0%}", file=sys.stderr)

    yield log
    if lasting:
        print(f"{title}: done in {time.monotonic() - began_s:.0f} s", file=sys.stderr)
