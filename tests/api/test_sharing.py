"""Tasks that are shared with fresh processes."""

import os
import time
import warnings

from qreferee.api.sharing import shared


def test_a_process_that_has_loaded_a_large_library_is_kept(tmp_path):
    parent = os.getpid()

    class Growing:
        def accepts(self, task):
            return True

        def __call__(self, task):
            if os.getpid() == parent:
                # Leave the other tasks to the other process.
                for _ in range(600):
                    time.sleep(0 if (tmp_path / "1").exists() else 0.1)
            else:
                self.library = b"x" * 400_000_000
                # The pool looks at a process's memory once a second.
                time.sleep(1.1 * (task == 3))
                (tmp_path / str(task)).touch()
            return os.getpid()

    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        processes = dict(shared(Growing(), [0, 1, 2, 3], cores=2))
    assert processes[1] == processes[2] == processes[3] != parent
    assert not raised
