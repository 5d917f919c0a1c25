"""Starting child processes, and tying their lives to their parent's."""

import multiprocessing
import os
import signal
import threading

SPAWN = multiprocessing.get_context("spawn")
"""Start every child with this. A fresh interpreter inherits no connection, lock or CUDA context."""


def ignore_stop_signals() -> None:
    """Ignore SIGINT and SIGTERM in this process and in those that it starts.

    A terminal or a service manager signals the whole group, but the parent decides when its children stop.
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def wait_for_parent() -> None:
    """Block until the parent process has ended."""
    if parent := multiprocessing.parent_process():
        parent.join()


def exit_with_parent() -> None:
    """End this process when its parent ends. It would otherwise outlive a parent that is killed."""

    def wait_and_exit() -> None:
        wait_for_parent()
        os._exit(1)

    threading.Thread(target=wait_and_exit, daemon=True).start()
