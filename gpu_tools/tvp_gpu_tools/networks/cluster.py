"""The worker on a Ray cluster: an actor for each GPU as nodes come and go, and each photo going to one actor."""

import os
import threading
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.permission import May, NotAtHand, allowed, at_most, refuse_if_cached_only
from tvp_gpu_tools.networks.ray_connection import Connection
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.networks.worker_process import WorkerProcess

POLL_S = 0.2
START_S = 600
"""Long enough for a cloud to start a machine."""
CENSUS_S = 2
SLIVER = 0.01
CALLS_AT_ONCE = 16
"""The worker does the queueing, where an embedding can pass a photo."""
ATTEMPTS = 3


class Host:
    """What runs in an actor."""

    def __init__(self, networks: dict[str, object], threads: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)  # Ray allows one thread to an actor that reserves no CPU.
        self._worker = WorkerProcess(Networks.model_validate(networks), shared=False)

    def ready(self) -> None:
        pass

    def call(self, task: str, arguments: tuple[Any, ...], may: May) -> Any:
        try:
            with at_most(may):
                return self._worker.call(task, *arguments)
        except (UserError, NotAtHand) as error:
            return error


@dataclass(frozen=True)
class _Place:
    node: str
    gpu: int | None
    threads: int


@dataclass(eq=False)
class _Actor:
    place: _Place
    handle: Any
    starting: Any
    """The answer to `ready`, until it has come."""
    load: int = 0
    photos: int = 0


class Cluster:
    def __init__(self, networks: Networks) -> None:
        self.calls: Counter[str] = Counter()
        self._networks = networks.model_dump(include=set(Networks.model_fields) - {"ray"})
        self._connection = Connection(networks.ray or "")
        self._actors: list[_Actor] = []
        self._homes: LRUCache[str, _Actor] = LRUCache(10_000)
        self._lock = threading.Lock()
        self._stopped = False
        self._next_census = 0.0
        self._demand: Any = None

    def start(self) -> int:
        """Connect, bring the actors into line with the nodes that there are now, and give their number."""
        ray = self._connection.open()
        with self._lock:
            if self._stopped:
                raise UserError("cancelled", "tvp-mcp is shutting down; ask again.")
            if not self._actors or time.monotonic() > self._next_census:
                self._follow(ray, _places(ray.nodes()))
                self._next_census = time.monotonic() + CENSUS_S
            return len(self._actors)

    def call(self, task: str, *arguments: Any, photo: str = "") -> Any:
        """Run one of `worker.tasks.Tasks`' methods, on the actor that has the photo with this digest."""
        refuse_if_cached_only()
        ray = self._connection.open()
        with self._lock:
            self.calls[task] += 1
        for _attempt in range(ATTEMPTS):
            actor = self._take(ray, photo)
            try:
                pending = actor.handle.call.remote(task, arguments, allowed())
                while not ray.wait([pending], timeout=POLL_S)[0]:
                    progress.report("Working on the Ray cluster")
                answer = ray.get(pending)
            except ray.exceptions.RayError:
                self._replace(ray, actor)
                continue
            finally:
                with self._lock:
                    actor.load -= 1
            if isinstance(answer, UserError | NotAtHand):
                raise answer
            return answer
        raise UserError("worker_error", f"{ATTEMPTS} Ray actors in a row died on this; check the nodes' free memory.")

    def stop(self) -> None:
        """For good. The connection stays, because Ray has one for the whole process."""
        with self._lock:
            self._stopped = True
            while self._actors:
                self._connection.open().kill(self._actors.pop().handle)
            if self._demand:
                self._connection.open().kill(self._demand)

    def _follow(self, ray: Any, places: list[_Place]) -> None:
        for actor in [each for each in self._actors if each.place not in places and not each.load]:
            self._actors.remove(actor)
            ray.kill(actor.handle)
        taken = {actor.place for actor in self._actors}
        self._actors += [self._spawn(ray, place) for place in places if place not in taken]
        if places and self._demand:
            ray.kill(self._demand)
            self._demand = None
        elif not places and not self._demand:
            # An autoscaler adds a node only for work that is waiting for one.
            self._demand = ray.remote(Host).options(num_cpus=1).remote(self._networks, 1)

    def _spawn(self, ray: Any, place: _Place) -> _Actor:
        on_its_node = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(place.node, soft=False)
        # A sliver of a CPU keeps an autoscaler from taking the node for idle.
        needs = {"num_cpus": SLIVER} if place.gpu is None else {"num_cpus": 0, "num_gpus": 1}
        host = ray.remote(Host).options(**needs, max_concurrency=CALLS_AT_ONCE, scheduling_strategy=on_its_node)
        handle = host.remote(self._networks, place.threads)
        return _Actor(place, handle, handle.ready.remote())

    def _replace(self, ray: Any, actor: _Actor) -> None:
        """Ray's own restart would hold the actor's photos for as long as it waits for a free GPU."""
        with self._lock:
            if actor in self._actors:
                ray.kill(actor.handle)
                self._actors[self._actors.index(actor)] = self._spawn(ray, actor.place)

    def _take(self, ray: Any, photo: str) -> _Actor:
        """The photo's actor if it is alive, else the least busy of those that have started."""
        deadline = time.monotonic() + START_S
        while time.monotonic() < deadline:
            message = "Starting the Ray actors" if self.start() else "Waiting for the Ray cluster to gain a node"
            with self._lock:
                if ready := self._ready(ray):
                    actor = self._homes.get(photo)
                    if actor is None or actor not in ready:
                        actor = min(ready, key=lambda each: (each.load, each.photos))
                        if photo:
                            self._homes[photo] = actor
                            actor.photos += 1
                    actor.load += 1
                    return actor
            if allowed() < May.LOAD:
                raise NotAtHand
            progress.report(message)
            time.sleep(POLL_S)
        raise UserError("worker_error", "No Ray actor could start; check that `ray status` shows a free GPU or CPU.")

    def _ready(self, ray: Any) -> list[_Actor]:
        for actor in list(self._actors):
            if actor.starting and ray.wait([actor.starting], timeout=0)[0]:
                try:
                    ray.get(actor.starting)
                    actor.starting = None
                except ray.exceptions.RayError as error:
                    self._actors.remove(actor)
                    if not self._actors and actor.place in _places(ray.nodes()):
                        cause = str(error).strip().rpartition("\n")[2][:200].rstrip(".")
                        raise UserError(
                            "worker_error",
                            f"No Ray actor could start ({cause}); install this version of tvp-mcp on every node.",
                        ) from error
        return [actor for actor in self._actors if not actor.starting]


def _places(nodes: list[dict[str, Any]]) -> list[_Place]:
    """Every GPU, or else every node. A head node that offers no CPU gets no actor."""
    offers = [
        (node["NodeID"], int(node["Resources"].get("CPU", 0)), int(node["Resources"].get("GPU", 0)))
        for node in nodes
        if node["Alive"]
    ]
    gpus = [_Place(node, gpu, max(1, cpus // gpus)) for node, cpus, gpus in offers for gpu in range(gpus)]
    return gpus or [_Place(node, None, cpus) for node, cpus, _ in offers if cpus]
