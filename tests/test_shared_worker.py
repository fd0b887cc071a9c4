"""One worker for all of a user's processes. It is the real one, with tasks that need no network."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import AuthenticationError

import psutil
import pytest

from tvp_gpu_tools.background import alongside
from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks import channel, worker_process
from tvp_gpu_tools.networks.channel import Door
from tvp_gpu_tools.networks.permission import May, NotAtHand, allowed, at_most
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.networks.worker_process import WorkerProcess

STAND_IN = """
import os, sys, time, types
from pathlib import Path

class Tasks:
    def __init__(self, networks):
        pass

    def run(self, task, arguments):
        from tvp_gpu_tools.contract import progress

        if task == "estimate_depth":  # Until it is told to end, by a file.
            (folder := Path(arguments[0])).joinpath("begun").touch()
            while not (folder / "end").exists():
                progress.report("Estimating depth")
                time.sleep(0.01)
        return os.getpid()

sys.modules["tvp_gpu_tools.worker.tasks"] = types.SimpleNamespace(Tasks=Tasks)
"""
CALLER = """
import sys
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.networks.worker_process import WorkerProcess
print(WorkerProcess(Networks.model_validate_json(sys.argv[1])).call(*sys.argv[2:]))
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs modes or signals")


@pytest.fixture
def networks(tmp_path, monkeypatch):
    """Settings that no other test has, and so a worker of their own."""
    (tmp_path / "sitecustomize.py").write_text(STAND_IN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    made = Networks(**dict.fromkeys(("detector", "segmenter", "depth_model", "embedder"), str(tmp_path)), idle_s=30)
    yield made
    if pid := WorkerProcess(made).pid:
        psutil.Process(pid).kill()


def caller(networks, *words):
    return subprocess.Popen([sys.executable, "-c", CALLER, networks.model_dump_json(), *words], stdout=subprocess.PIPE)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_callers_that_start_at_once_share_a_worker_which_outlives_them_and_leaves_when_idle(networks):
    pids = {int(each.communicate()[0]) for each in [caller(networks, "embed", "") for _ in range(3)]}
    worker = WorkerProcess(networks.model_copy(update={"idle_s": 0.1}))
    assert pids == {worker.call("embed", "")}
    until(lambda: worker.pid is None)
    assert not worker._record.exists()


def test_an_embedding_passes_a_photo_and_a_killed_callers_photo_holds_up_nobody(networks, tmp_path):
    worker = WorkerProcess(networks)
    with caller(networks, "estimate_depth", str(tmp_path)) as other:
        until((tmp_path / "begun").exists)
        pid = worker.call("embed", "")
        other.kill()
    assert worker.call("segment") == pid


@posix
@pytest.mark.parametrize("fate", ["SIGKILL", "SIGSTOP"])
def test_a_call_is_answered_by_a_new_worker_if_its_own_dies_or_sticks(networks, tmp_path, monkeypatch, fate):
    monkeypatch.setattr(worker_process, "SILENT_POLLS", 15)
    worker = WorkerProcess(networks)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(worker.call, "estimate_depth", str(tmp_path))
        until((tmp_path / "begun").exists)
        os.kill(first := worker.pid, getattr(signal, fate))
        (tmp_path / "end").touch()
        assert answer.result() == worker.pid != first


def test_stopping_one_caller_ends_its_call_and_leaves_the_worker_to_the_others(networks, tmp_path):
    leaving, staying = WorkerProcess(networks), WorkerProcess(networks)
    pid = staying.call("embed", "")
    with progress.listening(lambda _: leaving.stop()), pytest.raises(UserError, match="shutting down"):
        leaving.call("estimate_depth", str(tmp_path))
    assert staying.call("segment") == pid


def test_a_call_that_may_not_load_starts_nothing_and_one_that_may_not_download_names_what_it_lacks(networks):
    worker = WorkerProcess(networks)
    with at_most(May.RUN), pytest.raises(NotAtHand):
        worker.call("embed", "")
    assert worker.pid is None
    with at_most(May.LOAD), pytest.raises(NotAtHand, match="absent/model"):
        worker.call("generate", "absent/model")
    pid = worker.call("embed", "")
    with at_most(May.RUN):
        assert worker.call("embed", "") == pid


def test_without_the_secret_nothing_is_answered_and_a_silent_caller_holds_up_nobody(networks):
    worker = WorkerProcess(networks)
    pid = worker.call("embed", "")
    door = Door.read(worker._record)
    with door.knock(), door.knock() as connection:
        with pytest.raises(AuthenticationError):
            door.model_copy(update={"secret": "a guess"}).enter(connection)
        assert worker.call("embed", "") == pid


def test_a_record_whose_process_is_no_longer_the_worker_is_not_followed(tmp_path):
    (record := tmp_path / "a.json").write_text(Door.for_this_process(tmp_path).model_dump_json())
    assert Door.read(record) is None


@posix
def test_a_folder_that_others_could_open_is_refused(tmp_path):
    mine = channel.checked(tmp_path / "mine", os.getuid())
    assert mine.stat().st_mode & 0o777 == 0o700
    (tmp_path / "link").symlink_to(mine)
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o755)
    for folder, user in ((mine, os.getuid() + 1), (tmp_path / "link", os.getuid()), (tmp_path / "open", os.getuid())):
        with pytest.raises(UserError, match="only you can open"):
            channel.checked(folder, user)


def test_callers_share_only_what_would_give_them_the_same_answers(monkeypatch, tmp_path):
    usual = channel.identity(Networks())
    assert channel.identity(Networks(idle_s=1, cache_mb=1)) == usual
    others = [channel.identity(Networks(**change)) for change in ({"precision": "float32"}, {"device": "cuda:1"})]
    for name in ("a", "b"):
        (tmp_path / name / "weights").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / name)
        others.append(channel.identity(Networks(embedder="weights").with_whole_paths()))
    monkeypatch.setattr(channel, "version", lambda _: "0")
    others.append(channel.identity(Networks()))
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    others.append(channel.identity(Networks()))
    assert len({usual, *others}) == 7


def test_work_alongside_a_block_keeps_to_its_limits_and_is_stopped_with_it():
    begun, seen = threading.Event(), []

    def work():
        seen.append(allowed())
        begun.set()
        try:
            while True:
                progress.report("Tracing outlines")
                time.sleep(0.001)
        finally:
            seen.append("stopped")

    with pytest.raises(KeyError), at_most(May.RUN), alongside(work):
        begun.wait()
        raise KeyError
    assert seen == [May.RUN, "stopped"]
