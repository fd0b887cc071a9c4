"""Runs a command, and every process that it starts, as on a CPU that has nothing newer than AVX2.

    python benchmarks/avx2.py python benchmarks/speed.py

Each library has its own switch for this, and some have none, so the features are hidden from CPUID itself (avx2.c).
That needs Linux on x86, a C compiler, and `cpuid_fault` among the flags in /proc/cpuinfo. The libraries are asked what
they see before the command runs.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECK = """
import cv2, numpy, scipy.linalg, threadpoolctl, torch
from numpy._core._multiarray_umath import __cpu_features__ as features

blas = {each["architecture"] for each in threadpoolctl.threadpool_info() if each["internal_api"] == "openblas"}
is_held = {
    "torch": torch.backends.cpu.get_cpu_capability() == "AVX2",
    "numpy": features["AVX2"] and not features["AVX512F"],
    "OpenBLAS": blas <= {"Haswell", "Zen"},
    "OpenCV": not cv2.checkHardwareSupport(13),  # AVX-512F.
}
assert all(is_held.values()), is_held
with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
    torch.conv2d(torch.ones(2, 16, 64, 64), torch.ones(16, 16, 3, 3))
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/avx2.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, Path(__file__).with_suffix(".c")], check=True)
        # The C library has chosen its own routines before anything is preloaded.
        held = os.environ | {"LD_PRELOAD": library, "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL"}
        said = subprocess.run([sys.executable, "-c", CHECK], env=held, check=True, stdout=subprocess.PIPE, text=True)
        assert "isa:Intel AVX2\n" in said.stdout, said.stdout
        print("torch, oneDNN, numpy, OpenBLAS and OpenCV are held to AVX2.", flush=True)
        sys.exit(subprocess.run(sys.argv[1:], env=held).returncode)
