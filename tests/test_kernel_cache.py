import os
import subprocess
import sys

import pytest

# Root may write anywhere, so the child is told which folders to take as read-only.
CODE = """
import os, sys
access = os.access
os.access = lambda path, mode: str(path) == sys.argv[1] and access(path, mode)
import numba, ranslice
print(numba.config.CACHE_DIR, os.path.isdir(numba.config.CACHE_DIR))
"""


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_kernels_get_a_temporary_folder_only_if_there_is_no_other(home_is_writable, tmp_path):
    (home := tmp_path / "home").mkdir()
    places = {"HOME": home, "TMPDIR": tmp_path, "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-c", CODE, home if home_is_writable else ""]
    done = subprocess.run(command, env=os.environ | places, capture_output=True, text=True)
    if home_is_writable:
        assert (done.stdout, done.stderr) == (" False\n", "")
    else:
        assert done.stdout.startswith(f"{tmp_path}/ranslice-kernels-")
        assert done.stdout.endswith(" True\n")
        assert "set NUMBA_CACHE_DIR" in done.stderr
    assert list(tmp_path.iterdir()) == [home]
