"""The worker: `python -m tvp_gpu_tools.worker RECORD NETWORKS [--own]`. It prints a line once it can be reached."""

import os
import sys
from pathlib import Path

from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.worker.lifetime import exit_with_parent
from tvp_gpu_tools.worker.service import Service


def main() -> None:
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Huge pages, where torch has them, halve its page faults' cost.
    # Threads that spin while they wait for each other burn the share that they would need beside other programs.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    record = Path(sys.argv[1])
    os.chdir(record.anchor)  # So that it holds no folder of its first caller's.
    if "--own" in sys.argv:
        exit_with_parent()
    service = Service(record, Networks.model_validate_json(sys.argv[2]))
    os.write(1, b"\n")
    os.dup2(2, 1)
    service.serve_until_idle()
    os._exit(0)


main()
