"""Runs the tests under AddressSanitizer and UBSan, on a copy that is built in build/sanitize.

The arguments go to pytest. It needs GCC, on Linux.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COPY = ROOT / "build" / "sanitize"
_SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"
_LEFT_OUT = shutil.ignore_patterns(".*", "build", "*.so", "__pycache__", "*.egg-info")


def build():
    for folder in ("tests", "docs"):  # or one that was deleted would linger
        shutil.rmtree(COPY / folder, ignore_errors=True)
    shutil.copytree(ROOT, COPY, ignore=_LEFT_OUT, dirs_exist_ok=True)
    flags = {"SOT_BUILD_FLAGS": f"-O0 -g1 {_SANITIZERS}", "LDFLAGS": _SANITIZERS}
    command = [sys.executable, "setup.py", "-q", "build_ext", "--inplace"]
    subprocess.run(command, cwd=COPY, env=os.environ | flags, check=True)


def main():
    compiler = shlex.split(os.environ.get("CC", "gcc"))
    # C++ exceptions in other packages need their library loaded before the sanitizer starts.
    libraries = [
        subprocess.check_output([*compiler, f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    if not os.path.isabs(libraries[0]):
        sys.exit(f"{compiler[0]} has no AddressSanitizer library (libasan)")
    build()
    settings = {
        "LD_PRELOAD": " ".join(filter(os.path.isabs, libraries)),
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",  # Python frees little at exit
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "PYTHONMALLOC": "malloc",
        "PYTHONPATH": str(COPY),
    }
    command = [sys.executable, "-m", "pytest", "--capture=sys", *sys.argv[1:]]
    return subprocess.run(command, cwd=COPY, env=os.environ | settings).returncode


if __name__ == "__main__":
    sys.exit(main())
