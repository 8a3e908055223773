"""Show long work on a terminal, and leave no trace of it."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from evtools.core.display import printable
from evtools.core.progress import Step, watched

#: Work that ends sooner shows nothing, and does not pay for loading the display.
_PATIENCE = 0.5


@contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    finished = threading.Event()
    with watched() as steps:
        display = threading.Thread(target=_show, args=(steps, finished), daemon=True)
        display.start()
        try:
            yield
        finally:
            finished.set()
            display.join()


def _show(steps: list[Step], finished: threading.Event) -> None:
    if finished.wait(_PATIENCE):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    quiet = {"transient": True, "auto_refresh": False, "redirect_stdout": False, "redirect_stderr": False}
    with Progress(*columns, console=Console(stderr=True), **quiet) as progress:  # type: ignore[arg-type]
        progress.add_task("Working", total=None)
        task = progress.tasks[0]
        while True:
            for step in steps[-1:]:
                done = step.done()
                task.description = printable(step.what)
                # The bar is never finished, which would stop its clock; without a total, it pulses.
                task.total, task.completed = (1.0, min(done, 0.99)) if done >= 0 else (None, 0.0)
            progress.refresh()
            if finished.wait(0.1):
                return
