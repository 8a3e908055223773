"""The ``evtools`` program, and ``python -m evtools``."""

import gc
import io
import signal
import sys


def run() -> None:
    # A command makes next to no garbage, and searching for it takes a tenth of its time.
    gc.set_threshold(1_000_000)
    # Being killed is then like Ctrl-C, after which no draft or copy of the customers remains.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not cost the answer.
        sys.stdout.reconfigure(errors="backslashreplace")
    from evtools.cli.main import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
