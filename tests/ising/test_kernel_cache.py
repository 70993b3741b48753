from qreferee.simulators import compiled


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
