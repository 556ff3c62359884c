"""Builds the Cython and C parts. Everything else is in pyproject.toml."""

import os
import sys
import sysconfig
from glob import glob

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

FOLDER = "sot/_cfast"
SHARED_HEADERS = [
    path
    for pattern in ("*.*", "kernels/*.h", "machine/*.h", "machine/*.inc", "hook/*.h")
    for path in glob(f"{FOLDER}/c/{pattern}")
]
# Results must match NumPy's in every bit, so no fused multiply-add. Fast math in CC, CFLAGS or
# LDFLAGS is cancelled for the linker too, which would make the whole process flush to zero.
EXACT_MATH = ["-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations"]
COMPILER_FLAGS = [*EXACT_MATH, "-ffp-contract=off", "-fno-math-errno", "-g0", "-fvisibility=hidden"]
COMPILER_FLAGS += os.environ.get("SOT_BUILD_FLAGS", "").split()  # -O0 builds three times as fast


def refuse_unsupported_interpreter() -> None:
    """The frame hook reads CPython's internals, and the runtime relies on the GIL."""
    if sys.implementation.name != "cpython" or not (3, 11) <= sys.version_info[:2] <= (3, 15):
        found = f"{sys.implementation.name} {sysconfig.get_python_version()}"
        sys.exit(f"sot needs CPython 3.11 to 3.15, and this is {found}.")
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        sys.exit("sot needs a CPython with the GIL, and this is a free-threaded build.")
    if os.name != "posix":
        sys.exit("sot needs POSIX threads, and GCC or Clang. On Windows, use WSL.")


def extension(path: str) -> Extension:
    """`topic/name.pyx`, with the C in `c/name/`."""
    name = os.path.basename(path).removesuffix(".pyx")
    return Extension(
        path.removesuffix(".pyx").replace("/", "."),
        [path, *sorted(glob(f"{FOLDER}/c/{name}/*.c"))],
        depends=[*SHARED_HEADERS, *glob(f"{FOLDER}/c/{name}/*")],
        include_dirs=[FOLDER, numpy.get_include()],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
        ],
        extra_compile_args=COMPILER_FLAGS,
        extra_link_args=EXACT_MATH,
        libraries=["m"],
    )


refuse_unsupported_interpreter()
setup(
    ext_modules=cythonize(
        [extension(path) for path in sorted(glob(f"{FOLDER}/*/*.pyx"))],
        # C generated against one NumPy's declarations may not compile against another's headers.
        build_dir=f"build/cython-{sys.implementation.cache_tag}-{numpy.__version__}",
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "cdivision": True,
            "binding": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
