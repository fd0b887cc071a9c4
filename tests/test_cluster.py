"""The worker as Ray actors, on a real cluster on this computer."""

import itertools
import json
import secrets
import socket
import sys
import tempfile
import time
from contextlib import closing, suppress

import psutil
import pytest
from PIL import Image
from skimage.data import stereo_motorcycle

from tvp_engine.batches.batch_file import BatchFile
from tvp_engine.batches.photo_batch import call_on_folder
from tvp_engine.engine import Engine
from tvp_engine.services import Services
from tvp_engine.settings import load_settings
from tvp_gpu_tools.background import in_thread
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks import cluster
from tvp_gpu_tools.networks.cluster import Cluster
from tvp_gpu_tools.networks.permission import May, at_most
from tvp_gpu_tools.networks.settings import Networks
from tvp_mcp.cli.main import execute, parser


@pytest.fixture(scope="module")
def ray():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Otherwise Ray finds its own address by opening a socket towards a public DNS server.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.delenv("RAY_ADDRESS", raising=False)
        ray = pytest.importorskip("ray", reason="the ray extra is not installed")
        assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER, "ray was imported before its switches were set"
        yield ray


@pytest.fixture(scope="module")
def nodes(ray):
    """A head that offers nothing, and two nodes with a CPU each."""
    from ray.cluster_utils import Cluster as Nodes
    from ray.cluster_utils import cluster_not_supported

    if cluster_not_supported:
        pytest.skip("Ray has no clusters on this system")
    # A short path, because Ray's sockets go in it.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # Even with the dashboard and statistics off, this process probes cloud metadata addresses. It has no switch.
        patch.setattr(ray._private.node.Node, "start_api_server", lambda *_, **__: None)
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        nodes = Nodes()
        try:
            for cpus in (0, 1, 1):
                nodes.add_node(num_cpus=cpus, include_dashboard=False, no_monitor=True, node_ip_address="127.0.0.1")
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


def actors():
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if " ".join(process.cmdline()).startswith("ray::Host"):
                found.append(process)
    return found


def until(condition):
    deadline = time.monotonic() + 120
    while not (met := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return met


@pytest.mark.networks
def test_a_batch_goes_on_when_an_actor_is_killed(nodes, tmp_path, monkeypatch):
    for number in range(8):
        Image.fromarray(stereo_motorcycle()[0][number:]).save(tmp_path / f"{number}.png")
    killed, add = [], BatchFile.add

    def add_and_kill(*arguments):
        if not killed:
            killed.append(next(each for each in actors() if each.children()))
            killed.extend(killed[0].children())
            killed[0].kill()
        add(*arguments)

    monkeypatch.setattr(BatchFile, "add", add_and_kill)
    with closing(Services(load_settings(home=tmp_path / "home", ray=nodes.address))) as services:
        out = tmp_path / "out.jsonl"
        result = call_on_folder(Engine(services), "loc", {"object_prompt": "motorcycle"}, tmp_path, out, print)
        assert (result["done"], services.perception.worker.calls["encode_for_detection"]) == (8, 8)
        assert until(lambda: len(actors()) == 2 and killed[0] not in actors())
    assert all(json.loads(line)["answer"] for line in (tmp_path / "out.jsonl").read_text().splitlines())
    assert until(lambda: not actors() and not any(each.is_running() and each.status() != "zombie" for each in killed))


@pytest.mark.networks
def test_eval_runs_one_arm_after_another_on_the_cluster(nodes, tmp_path, capsys):
    Image.fromarray(stereo_motorcycle()[0]).save(tmp_path / "a.png")
    (tmp_path / "set.csv").write_text("image,question,answer\na.png,How tall is the motorcycle?,110 cm\n")
    words = [
        "eval",
        tmp_path / "set.csv",
        "--out",
        tmp_path / "out",
        "--home",
        tmp_path / "home",
        "--ray",
        nodes.address,
    ]
    options = "--arms examples default --library starter --frozen --effort fast --json"
    assert execute(parser().parse_args([*map(str, words), *options.split()])) == 0
    arms = json.loads(capsys.readouterr().out)["arms"]
    assert [arm["answered"]["intervals_hold"] for arm in arms.values()] == [100, 100]


@pytest.fixture
def where(ray, nodes, monkeypatch):
    """A cluster whose actors say where they are, and start no worker."""

    class Host(cluster.Host):
        def call(self, task, arguments, may):
            import os

            return arguments[0] if arguments else (os.getpid(), os.environ.get("CUDA_VISIBLE_DEVICES"))

    monkeypatch.setattr(cluster, "Host", Host)
    made = Cluster(Networks(ray=nodes.address))
    yield made
    made.stop()


def spread(where, places):
    """A photo for each actor, once they have all started."""
    seen, names = {}, map(str, itertools.count())
    until(lambda: seen.update({where.call("where", photo=(name := next(names))): name}) or len(seen) == places)
    return seen


def test_a_photo_stays_with_one_actor_until_its_node_dies(where, nodes):
    node = nodes.add_node(num_cpus=1, node_ip_address="127.0.0.1")
    assert where.start() == 3
    homes = spread(where, 3)
    assert [where.call("where", photo=photo) for photo in homes.values()] == list(homes)
    nodes.remove_node(node, allow_graceful=False)
    assert until(lambda: len({where.call("where", photo=photo) for photo in homes.values()}) == 2)
    with pytest.raises(UserError, match="The worker's own"):
        where.call("fail", UserError("worker_error", "The worker's own error."))
    where.stop()
    with pytest.raises(UserError, match="shutting down"):
        where.call("where")


def test_a_call_asks_an_empty_cluster_for_a_node_and_later_nodes_are_used(ray, where, nodes):
    for node in list(nodes.worker_nodes):
        nodes.remove_node(node)
    until(lambda: where.start() == 0)
    waiting = in_thread(lambda: where.call("where"))
    # This is what an autoscaler acts on.
    until(lambda: any(each["State"] == "PENDING_CREATION" for each in ray._private.state.actors().values()))
    nodes.add_node(num_cpus=1, node_ip_address="127.0.0.1")
    assert waiting.result(120)
    nodes.add_node(num_cpus=1, node_ip_address="127.0.0.1")
    assert len(spread(where, 2)) == 2


def test_each_gpu_gets_an_actor(where, nodes):
    """Ray hands out GPUs that a node declares, whether or not they exist."""
    node = nodes.add_node(num_cpus=1, num_gpus=2, node_ip_address="127.0.0.1")
    try:
        assert where.start() == 2
        assert {gpu for _, gpu in spread(where, 2)} == {"0", "1"}
    finally:
        nodes.remove_node(node)


def test_an_actor_that_cannot_start_is_an_error_with_its_fix(where, monkeypatch):
    class Host(cluster.Host):
        def __init__(self, *_):
            import absent  # noqa: F401

    monkeypatch.setattr(cluster, "Host", Host)
    with pytest.raises(UserError, match=r"No Ray actor could start \(.+\); install .* on every node"):
        where.call("where")


def test_a_cluster_that_does_not_answer_is_named(ray):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(UserError, match=f"cluster at {address} cannot be reached"):
            Cluster(Networks(ray=address)).call("describe")


@pytest.mark.parametrize("address", ["local", "localhost", "http://localhost:8265", "localhost:port"])
def test_an_address_that_is_not_a_clusters_is_refused(ray, address):
    with pytest.raises(UserError, match="write HOST:PORT"):
        Cluster(Networks(ray=address)).call("describe")


def test_without_ray_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(UserError, match=r"\[ray\] extra"):
        Cluster(Networks(ray="127.0.0.1:1")).call("describe")


def test_draws_never_reach_the_cluster():
    with at_most(May.READ_THE_CACHE), pytest.raises(UserError, match="draws may not run"):
        Cluster(Networks(ray="127.0.0.1:1")).call("describe")
