"""Working a thing out once, however many threads want it, without holding up those that want something else."""

import threading
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

Value = TypeVar("Value")

_locks: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_guard = threading.Lock()


def lock_for(key: Hashable) -> AbstractContextManager[bool]:
    with _guard:
        lock: AbstractContextManager[bool] = _locks.setdefault(key, threading.RLock())
        return lock


class once(Generic[Value]):
    """A cached property. The standard one of Python 3.11 has a single lock for all instances of a class."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, _: type) -> Value:
        name, stored = self._compute.__name__, vars(instance)
        with lock_for((id(instance), name)):
            value: Value = stored[name] if name in stored else stored.setdefault(name, self._compute(instance))
            return value


class Memory(Generic[Value]):
    """The last few values worked out, by key."""

    def __init__(self, size: int = 400) -> None:
        self._values: LRUCache[Hashable, Value] = LRUCache(size)
        self._lock = threading.Lock()

    def get(self, key: Hashable, work: Callable[[], Value]) -> Value:
        with self._lock:
            value = self._values.get(key)
        if value is None:
            value = work()
        with self._lock:
            return self._values.setdefault(key, value)

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
