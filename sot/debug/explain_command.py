"""`sot explain`: runs a program, then writes the report and chooses the exit status."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from types import CodeType, FunctionType
from typing import Any, TextIO

from rich.console import Console

from .. import _reasons as reasons
from .._cfast.frames import sampler
from ..jit.translate import Translated
from . import heat, page, terminal, whole
from .check import Checker
from .program import CannotRun, Program
from .recording import Recording
from .report import Report, counted

_ENTRY_POINTS = {"symbolic_translate", "to_static"}


def _translates_itself(code: CodeType) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return not _ENTRY_POINTS.isdisjoint(code.co_names) or any(map(_translates_itself, inner))


def _assess_until_it_translates_itself(function: FunctionType, arguments: list[Any]) -> bool:
    """A module that the program imports may turn out to."""
    if Translated._any_was_made:
        sampler.stop()
        return False
    return heat.assess_eagerly(function, arguments)


def _start_sampling(code: CodeType, whole_program: bool | None) -> None:
    if whole_program:
        heat.start_sampling(heat.assess_eagerly)
    elif whole_program is None and not _translates_itself(code):
        heat.start_sampling(_assess_until_it_translates_itself)


def _destination(path: str, program: Program) -> str:
    """Refuse now, and not after a long run. The program may change the working folder."""
    path = os.path.abspath(path)
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path)):
        raise CannotRun(f"cannot write {path}: it is a folder, or its folder does not exist", 2)
    if not os.access(path if os.path.exists(path) else os.path.dirname(path), os.W_OK):
        raise CannotRun(f"cannot write {path}: permission denied", 2)
    if path.endswith(".py") or path == os.path.abspath(program.target):
        raise CannotRun(f"will not write the report to {path}; give the report's file first", 2)
    return path


def _open(file: str | int, encoding: str = "utf-8") -> TextIO:
    return open(file, "w", encoding=encoding, errors="backslashreplace")


def _write(report: Report, out: TextIO, options: argparse.Namespace) -> None:
    if options.json:
        print(report.to_json(), file=out)
    elif out.isatty():
        Console(file=out, soft_wrap=True).print(terminal.render(report, options.verbose))
    else:
        print(report.to_text(options.verbose), file=out)


def _failures(report: Report, kinds: list[str]) -> list[str]:
    """A fallback that sot chose because it is faster is no break."""
    findings = (each for function in report.functions for each in function.findings)
    calls = [each for each in findings if each.topic == reasons.LOOP_CALL.topic]
    breaks = [each for each in report.breaks if each.topic != reasons.DOES_NOT_PAY.topic]
    found = {
        "break": breaks or calls,
        "fallback": report.fallbacks,
        "recompile": report.recompiles,
    }
    counts = {kind: len(found[kind]) for kind in kinds}  # type: ignore[arg-type]
    failures = [counted(count, kind) for kind, count in counts.items() if count]
    return failures + ["a difference"] * bool(report.check and report.check.difference)


def explain_program(program: Program, options: argparse.Namespace) -> int:
    html, output = (x and _destination(x, program) for x in (options.html, options.output))
    process, folder, encoding = os.getpid(), os.getcwd(), sys.stdout.encoding
    whole.start(options.as_paddle, samples=False)
    code, checker = program.load(), Checker() if options.check else None
    stdout = os.dup(1)  # the program may close or replace its own
    if options.json and not output:
        os.dup2(2, 1)

    ending: BaseException | None = None
    with Recording(checker) as recording:
        _start_sampling(code, options.whole_program)
        try:
            program.run(code)
        except BaseException as error:
            ending = error
        sampler.stop()

    failures = []
    if os.getpid() == process:  # and not a child that the program forked
        with contextlib.suppress(AttributeError, OSError, ValueError):
            sys.stdout.flush()
        with contextlib.chdir(folder), contextlib.suppress(BrokenPipeError):
            report = recording.report(code, overhead=checker.seconds if checker else 0)
            report.check = checker.outcome if checker else None
            failures = _failures(report, options.fail_on)
            if html:
                with _open(html) as out:
                    out.write(page.whole_page(report))
            with _open(output) if output else _open(stdout, encoding) as out:
                _write(report, out, options)
    if failures:
        print(f"sot: failed because of {' and '.join(failures)}", file=sys.stderr)
    if ending and not (isinstance(ending, SystemExit) and ending.code in (0, None)):
        raise ending
    return 1 if failures else 0
