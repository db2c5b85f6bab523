"""A place for Numba's compiled kernels where it would find none."""

import atexit
import logging
import os
import shutil
import sys
import tempfile
from pathlib import Path


def provide_kernel_cache() -> None:
    """Lend Numba a temporary folder if it can write to neither the package nor the user's cache.

    It refuses to define a kernel otherwise, as in a container that runs as a user without a home.
    """
    if os.environ.get("NUMBA_CACHE_DIR") or os.access(Path(__file__).parent, os.W_OK):
        return
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    if os.access(next(filter(os.path.exists, [users, *users.parents])), os.W_OK):
        return
    os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="ranslice-kernels-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()
    logging.getLogger(__name__).warning(
        "%s is not writable, so each run compiles anew; set NUMBA_CACHE_DIR to avoid that", users
    )
