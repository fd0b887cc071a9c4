import json
import os
from pathlib import Path

import pytest

from fake_api import FakeApi
from rendered import Eyes, living_room
from tvp_engine.engine import Engine
from tvp_engine.services import Services
from tvp_engine.settings import load_settings


@pytest.fixture(autouse=True)
def _no_real_settings(monkeypatch):
    """No test can reach a real provider or the user's library."""
    for name in list(os.environ):
        if name.startswith(("TVP_", "ANTHROPIC_", "OPENAI_")) and name != "TVP_DATA":
            monkeypatch.delenv(name)
    monkeypatch.setenv("TVP_STARTER", "false")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("TVP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the development data is not here; set TVP_DATA")
    return folder


@pytest.fixture(scope="session")
def room():
    return living_room()


@pytest.fixture(scope="session")
def image(room, tmp_path_factory):
    return room.save(tmp_path_factory.mktemp("room"))


@pytest.fixture
def make_engine(room, tmp_path):
    """Engines on one library, with eyes that see the rendered room exactly."""
    made = []

    def make(eyes=None, **settings):
        made.append(Engine(Services(load_settings(home=tmp_path / "home", **settings), eyes or Eyes(room))))
        return made[-1]

    yield make
    for engine in made:
        engine.services.close()


@pytest.fixture
def api(monkeypatch):
    server = FakeApi()
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()


@pytest.fixture
def engine(make_engine):
    return make_engine()


@pytest.fixture
def draft(room):
    """A writer's reply to "How tall is the cabinet?"."""

    def make(**changes):
        reply = {
            "answer_type": "number",
            "unit": "m",
            "estimate": 1.0,
            "objects": {"cabinet": {"label": "cabinet", "bbox": room.bbox("cabinet")}},
            "programs": ['final_result = measure(image, objects["cabinet"])["height_m"]'],
        }
        return json.dumps(reply | changes)

    return make


@pytest.fixture
def review():
    return lambda **changes: json.dumps(
        {"ratings": [9], "answer": 1.1, "rests_on": "both", "reason": "It fits."} | changes
    )
