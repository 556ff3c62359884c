"""Installs sot into a clean environment outside the checkout, and runs the demo and tests there.

It needs only the standard library, git and a C compiler, and uses the Python that runs it.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OLD_CPU = "Nehalem"  # it has no AVX, and is the oldest that NumPy runs on
ON_AN_OLD_CPU = """
import numpy as np, sot
sot.set_flags({"FLAGS_sot_always_translate": True})
x = np.linspace(0, 1, 50_000)
wave = lambda x: (np.sin(x) * 2 + x * x).sum()
assert {sot.symbolic_translate(wave)(x) for _ in range(3)} == {wave(x)}
net = sot.nn.Sequential(sot.nn.Conv2D(3, 8, 3), sot.nn.BatchNorm2D(8), sot.nn.GELU())
sot.jit.to_static(net)(sot.randn([2, 3, 8, 8])).sum().backward()
assert sot.get_flags()["FLAGS_sot_vector_level"] == "baseline" and sot.stats()["graph_runs"] > 2
"""


def run(*command: object, **options: object) -> None:
    subprocess.run([str(part) for part in command], check=True, **options)


def repository_in(folder: Path) -> Path:
    """A git repository of the files as they are now, without those that git ignores."""
    run("git", "init", "--quiet", repository := folder / "repository")
    git = "git", "-C", repository, "-c", "user.name=sot", "-c", "user.email=sot@example.invalid"
    run(*git, f"--work-tree={ROOT}", "add", "--all")
    run(*git, "commit", "--quiet", "--message=The files to install")
    run(*git, "reset", "--quiet", "--hard")
    return repository


def requirement(route: str, repository: Path, folder: Path, build_python: str) -> object:
    if route == "git":
        return f"git+{repository.as_uri()}"
    run(build_python, "-m", "venv", folder / "builder")
    builder = folder / "builder" / "bin" / "python"
    run(builder, "-m", "pip", "install", "--quiet", "build")
    # Asked for neither, `build` makes the sdist and then the wheel from the sdist.
    only = ["--sdist"] if route == "sdist" else []
    run(builder, "-m", "build", "--quiet", *only, "--outdir", folder / "dist", repository)
    (made,) = (folder / "dist").glob("*.tar.gz" if route == "sdist" else "*.whl")
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("route", choices=["sdist", "wheel", "git"])
    parser.add_argument("--oldest-numpy", action="store_true", help="of pyproject.toml")
    parser.add_argument("--newest-numpy", action="store_true", help="pre-releases included")
    parser.add_argument(
        "--build-with", default=sys.executable, help="the Python that makes the wheel"
    )
    parser.add_argument("tests", nargs="*", help="paths for pytest, as in the checkout")
    options = parser.parse_intermixed_args()
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wanted = settings["dependency-groups"]["test"]
    os.environ["PIP_DISABLE_PIP_VERSION_CHECK"] = "1"
    if options.oldest_numpy:
        oldest = re.search(r"numpy>=([\d.]+)", " ".join(settings["project"]["dependencies"]))[1]
        wanted.append(f"numpy=={oldest}")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        repository, python = repository_in(folder), folder / "clean" / "bin" / "python"
        venv.create(folder / "clean", with_pip=True)
        pip = python, "-m", "pip", "install", "--quiet", "--no-compile"
        binary = "--only-binary=numpy,scipy,scikit-image,scikit-learn"
        package = requirement(options.route, repository, folder, options.build_with)
        run(*pip, binary, package, *wanted)
        if options.newest_numpy:
            run(*pip, binary, "--upgrade", "--pre", "--no-deps", "numpy")
        run(python, "-m", "sot", "info", cwd=folder)
        shutil.rmtree(repository / "sot")  # so that only the installed package can be found

        no_compiler = {**os.environ, "PATH": str(python.parent), "CC": ""}
        run(python, "examples/demo.py", cwd=repository, env=no_compiler)
        if options.route == "wheel" and platform.machine() == "x86_64":
            if emulator := shutil.which("qemu-x86_64"):
                run(emulator, "-cpu", OLD_CPU, python, "-c", ON_AN_OLD_CPU, cwd=folder, env={})
            else:
                print("NOT CHECKED on an older CPU: that needs qemu-x86_64")
        if options.tests:
            parallel = "--numprocesses=auto", "--dist=worksteal"
            run(
                python,
                "-m",
                "pytest",
                "--quiet",
                *parallel,
                *dict.fromkeys(options.tests),
                cwd=repository,
            )


if __name__ == "__main__":
    main()
