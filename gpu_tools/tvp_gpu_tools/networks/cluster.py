"""The worker on a Ray cluster: one actor for each GPU, and each photo going to one actor."""

import os
import threading
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks.ray_connection import Connection
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.networks.worker_process import WorkerProcess, refuse_if_cached_only

POLL_S = 0.2
START_S = 120
ATTEMPTS = 3


class Host:
    """What runs in an actor."""

    def __init__(self, networks: dict[str, object], threads: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)  # Ray allows one thread to an actor that reserves no CPU.
        self._worker = WorkerProcess(Networks.model_validate(networks))

    def ready(self) -> None:
        pass

    def call(self, task: str, arguments: tuple[Any, ...]) -> Any:
        try:
            return self._worker.call(task, *arguments)
        except UserError as error:
            return error


@dataclass(eq=False)
class _Actor:
    options: dict[str, object]
    threads: int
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

    def start(self) -> int:
        """Connect, ask for the actors if there are none, and give their number."""
        ray = self._connection.open()
        with self._lock:
            if self._stopped:
                raise UserError("cancelled", "tvp-mcp is shutting down; ask again.")
            self._actors = self._actors or [self._spawn(ray, *place) for place in _places(ray.nodes())]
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
                pending = actor.handle.call.remote(task, arguments)
                while not ray.wait([pending], timeout=POLL_S)[0]:
                    progress.report("Working on the Ray cluster")
                answer = ray.get(pending)
            except ray.exceptions.RayError:
                self._replace(ray, actor)
                continue
            finally:
                with self._lock:
                    actor.load -= 1
            if isinstance(answer, UserError):
                raise answer
            return answer
        raise UserError("worker_error", f"{ATTEMPTS} Ray actors in a row died on this; check the nodes' free memory.")

    def stop(self) -> None:
        """For good. The connection stays, because Ray has one for the whole process."""
        with self._lock:
            self._stopped = True
            while self._actors:
                self._connection.open().kill(self._actors.pop().handle)

    def _spawn(self, ray: Any, options: dict[str, object], threads: int) -> _Actor:
        handle = ray.remote(Host).options(num_cpus=0, **options).remote(self._networks, threads)
        return _Actor(options, threads, handle, handle.ready.remote())

    def _replace(self, ray: Any, actor: _Actor) -> None:
        """Ray's own restart would hold the actor's photos for as long as it waits for a free GPU."""
        with self._lock:
            if actor in self._actors:
                ray.kill(actor.handle)
                self._actors[self._actors.index(actor)] = self._spawn(ray, actor.options, actor.threads)

    def _take(self, ray: Any, photo: str) -> _Actor:
        """The photo's actor if it is alive, else the least busy of those that have started."""
        deadline = time.monotonic() + START_S
        while self.start() and time.monotonic() < deadline:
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
            progress.report("Starting the Ray actors")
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
                    if not self._actors:
                        cause = str(error).strip().rpartition("\n")[2][:200].rstrip(".")
                        raise UserError(
                            "worker_error",
                            f"No Ray actor could start ({cause}); install this version of tvp-mcp on every node.",
                        ) from error
        return [actor for actor in self._actors if not actor.starting]


def _places(nodes: list[dict[str, Any]]) -> list[tuple[dict[str, object], int]]:
    """Each actor's options and CPU threads. A head node that offers no CPU gets no actor."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    offers = [
        (node["NodeID"], int(node["Resources"].get("CPU", 0)), int(node["Resources"].get("GPU", 0)))
        for node in nodes
        if node["Alive"]
    ]
    return [({"num_gpus": 1}, max(1, cpus // gpus)) for _, cpus, gpus in offers for _ in range(gpus)] or [
        ({"scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)}, cpus)
        for node, cpus, _ in offers
        if cpus
    ]
