import os
import subprocess
import sys
from runpy import run_path

import pytest

from qreferee.simulators import compiled

KERNEL = """
from qreferee.simulators.compiled import kernel

@kernel()
def triple(x):
    return 3 * x
"""
CALLER = """
from callee import triple
from qreferee.simulators.compiled import kernel

@kernel()
def call(x):
    return triple(x)

print(call(2), len(call.stats.cache_hits), call.stats.cache_path)
"""


@pytest.fixture
def call(tmp_path):
    """Runs a kernel in a new process. Gives its value, its cache hits and its cache's folder."""
    (tmp_path / "callee.py").write_text(KERNEL)
    (tmp_path / "caller.py").write_text(CALLER)

    def call(**variables):
        variables |= {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        said = subprocess.check_output(command, env=os.environ | variables, text=True)
        value, hits, folder = said.split(maxsplit=2)
        return int(value), int(hits), folder

    return call


def test_a_kernel_is_reused_until_its_callee_is_edited_or_the_processor_differs(call, tmp_path):
    value, hits, folder = call()
    assert (value, hits) == (6, 0)
    assert call() == (6, 1, folder)
    assert call(NUMBA_CPU_NAME="generic")[2] != folder
    (tmp_path / "callee.py").write_text(KERNEL.replace("3 * x", "4 * x"))
    assert call()[:2] == (8, 0)


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path, monkeypatch):
    (source := tmp_path / "uncached.py").write_text(KERNEL)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(source / "not a folder"))
    assert run_path(str(source))["triple"](2) == 6


def test_jobs_that_compile_for_other_types_at_once_never_share_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (source := tmp_path / "racing.py").write_text(KERNEL)
    first, second, later = (run_path(str(source))["triple"] for _ in range(3))
    first(2)
    (index,) = (tmp_path / "cache").rglob("*.nbi")
    # The second job reads the index before the first writes it, and stores its code last.
    written = index.read_bytes()
    index.unlink()
    second(0.5)
    index.write_bytes(written)
    assert repr(later(2)) == "6" and later.stats.cache_hits


def test_the_cache_key_follows_a_kernels_own_folder_and_the_shared_one(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "__file__", str(tmp_path / "compiled.py"))
    for folder in ("own", "other"):
        (tmp_path / folder).mkdir()

    def key_after_writing(name):
        (tmp_path / name).write_text(name)
        return compiled._folder_digest.__wrapped__(tmp_path / "own")

    keys = [key_after_writing(name) for name in ("own/a.py", "own/b.py", "vectors.py")]
    assert len(set(keys)) == 3
    assert key_after_writing("other/c.py") == keys[-1]
