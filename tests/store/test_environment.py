"""The processor that is recorded with a result."""

import pytest
import threadpoolctl

from qreferee.store.environment import processor


@pytest.mark.parametrize(
    "of_numpy",
    [
        "/env/lib/site-packages/numpy.libs/libopenblas.so",
        "/env/lib/site-packages/numpy/.dylibs/libopenblas.dylib",
        "C:\\env\\Lib\\site-packages\\numpy.libs\\libopenblas.dll",
        "/conda/lib/libopenblas.so",
    ],
)
def test_importing_a_library_with_its_own_blas_leaves_the_processor_the_same(monkeypatch, of_numpy):
    pools = [{"filepath": of_numpy, "architecture": "SkylakeX"}]
    monkeypatch.setattr(threadpoolctl, "threadpool_info", lambda: pools)
    before = processor()
    of_aer = "/env/lib/site-packages/qiskit_aer.libs/libopenblas.so"
    pools.append({"filepath": of_aer, "architecture": "Zen"})
    assert processor() == before and before.endswith(" SkylakeX")
