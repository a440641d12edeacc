"""Progress of long work, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[float], None]
"""Is told the share of the work that is done, from 0 to 1."""


@contextmanager
def progress(title: str, *, lasting: bool = False) -> Iterator[Report]:
    """A bar on a terminal. A `lasting` one stays when it is done, and leaves a line in a log too."""
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    shown = lasting or console.is_terminal
    with Progress(*columns, console=console, transient=not lasting, redirect_stdout=False, disable=not shown) as bars:
        bar = bars.add_task(title, total=1.0)
        yield lambda share: bars.update(bar, completed=share)
        bars.update(bar, completed=1.0)
