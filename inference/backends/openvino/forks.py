"""OpenVINO's threads do not survive a fork, so a forked process runs OpenVINO in a helper process.

multiprocessing cannot start that process, since the workers of a pool may have no children.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_IMPORTED_BY = os.getpid()
_helpers: dict[tuple[int, int], subprocess.Popen] = {}  # by the process and the thread that calls


def is_forked() -> bool:
    """Return whether this process is a fork of one that may have used OpenVINO."""
    return os.getpid() != _IMPORTED_BY


def call_unforked[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a module-level function. In a forked process, call it in a helper process, which is kept for later calls."""
    if not is_forked():
        return function(*arguments)
    caller = os.getpid(), threading.get_ident()
    helper = _helpers.pop(caller, None) or _start_helper()  # a helper whose call is interrupted is not reused
    assert helper.stdin and helper.stdout
    pickle.dump((function, arguments), helper.stdin)
    helper.stdin.flush()
    result = pickle.load(helper.stdout)
    _helpers[caller] = helper
    if isinstance(result, Exception):
        raise result
    return result


def _start_helper() -> subprocess.Popen:
    command = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that what a library prints stays out of the replies
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                result = function(*arguments)
            except Exception as error:
                result = error
            pickle.dump(result, replies)
            replies.flush()
