import sqlite3

import numpy as np
import pytest

from tvp_engine.settings import load_settings
from tvp_engine.store import migrations
from tvp_engine.store.database import Store
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.cache import Cache


def test_the_library_is_in_wal_mode_and_a_failed_transaction_leaves_nothing(tmp_path):
    store = Store(tmp_path / "library.db", migrations.library)
    assert store.row("PRAGMA journal_mode") == {"journal_mode": "wal"}
    with pytest.raises(ZeroDivisionError), store.transaction():
        store.insert("searches", kind="merge", additions=1)
        raise ZeroDivisionError
    assert store.rows("SELECT * FROM searches") == []


def test_a_library_from_a_newer_version_is_refused(tmp_path):
    Store(tmp_path / "library.db", migrations.library).close()
    with sqlite3.connect(tmp_path / "library.db") as db:
        db.execute("INSERT INTO _sqlite_migrations (migration_set, name, applied_at) VALUES ('tvp-mcp', 'm999', '')")
    with pytest.raises(UserError, match="newer tvp-mcp"):
        Store(tmp_path / "library.db", migrations.library)


def test_a_corrupt_library_is_refused_and_left_alone(tmp_path):
    (tmp_path / "library.db").write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match="cannot be used"):
        Store(tmp_path / "library.db", migrations.library)
    assert (tmp_path / "library.db").read_bytes() == b"not a database" * 100


def test_the_cache_computes_once_survives_damage_and_stays_bounded(tmp_path):
    computed = []

    def get(key):
        return Cache(tmp_path, 200_000).get("photo", key, lambda: computed.append(key) or {"a": np.full(1000, key)})

    assert [get(1)["a"][0], get(1)["a"][0], computed] == [1, 1, [1]]
    next(tmp_path.glob("*.npz")).write_bytes(b"PK\x03\x04 cut short")
    assert [get(1)["a"][0], computed] == [1, [1, 1]]
    for key in range(30):
        get(key)
    assert sum(path.stat().st_size for path in tmp_path.glob("*.npz")) <= 200_000


def test_flags_win_over_variables_which_win_over_the_file(tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text('\ufeffmodel = "openai"\ncandidates = 2\nexamples = 1\n', "utf-8")
    monkeypatch.setenv("TVP_CANDIDATES", "3")
    monkeypatch.setenv("TVP_MODEL", "anthropic")
    settings = load_settings(home=tmp_path, model="relay")
    assert (settings.model, settings.candidates, settings.examples) == ("relay", 3, 1)


def test_a_wrong_setting_is_named(tmp_path):
    with pytest.raises(UserError, match="write relay, anthropic"):
        load_settings(home=tmp_path, model="claude")
