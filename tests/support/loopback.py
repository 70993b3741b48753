"""The fixture that every test of the cloud path runs under."""

import pytest


@pytest.fixture(autouse=True)
def cloud(monkeypatch, tmp_path):
    """Perceval's default address is the real service, so each test has a server of its own."""
    (tmp_path / "perceval").mkdir()
    monkeypatch.setenv("PCVL_PERSISTENT_PATH", str(tmp_path / "perceval"))

    from support.cloud import TOKEN, MockCloud

    server = MockCloud()
    monkeypatch.setenv("PCVL_CLOUD_TOKEN", TOKEN)
    monkeypatch.setenv("QREFEREE_CLOUD_URL", server.url)
    for variable in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(variable, "127.0.0.1")
    monkeypatch.setattr("qreferee.hardware.collector._FIRST_PAUSE", 0.02)
    yield server
    server.stop()
