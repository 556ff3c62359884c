"""The `sot` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .._version import __version__
from . import whole
from .program import CannotRun, Program, hide_our_frames

PROBLEMS = ("break", "fallback", "recompile")


def _problems(text: str) -> list[str]:
    names = [name.strip().lower().removesuffix("s") for name in text.split(",") if name.strip()]
    if unknown := [name for name in names or [text] if name not in PROBLEMS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(PROBLEMS)}")
    return names


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sot", description="A JIT compiler for NumPy code.")
    parser.add_argument("--version", action="version", version=f"sot {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def program_command(name: str, summary: str) -> argparse.ArgumentParser:
        usage = "%(prog)s [options] (script.py | -m module) [arguments]"
        command = commands.add_parser(name, help=summary, description=summary, usage=usage)
        add = command.add_argument
        add("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
        add("--as-paddle", action="store_true", help="make `import paddle` give sot")
        add("script", nargs=argparse.REMAINDER, help="all that follows it is the script's own")
        command.set_defaults(refuse=command.error)
        return command

    program_command("run", "run a program with its hot array code translated")
    add = program_command("explain", "run a program and report what was translated").add_argument
    add("-v", "--verbose", action="store_true", help="show all guards, operations and C")
    add("--json", action="store_true", help="write JSON; the program's output goes to stderr")
    add("--html", metavar="FILE", help="also write a self-contained page")
    add("-o", "--output", metavar="FILE", help="write the report here and not to stdout")
    add("--check", action="store_true", help="compare calls with plain Python; exit 1 if unlike")
    add(
        "--fail-on",
        type=_problems,
        action="extend",
        default=[],
        metavar="KINDS",
        help=f"exit 1 on any of: {','.join(PROBLEMS)}",
    )
    add(
        "--whole-program",
        action=argparse.BooleanOptionalAction,
        help="translate all array code (default: only if the program translates nothing itself)",
    )
    commands.add_parser("info", help="show versions, vector level, threads, compiler and cache")
    cache = commands.add_parser("cache", help="manage the compiled code that is kept on disk")
    cache.add_argument("action", choices=["clear"])
    return parser


def _program(options: argparse.Namespace) -> Program:
    words = [*(options.module or ()), *options.script]
    words = words[words[:1] == ["--"] :]
    if not words:
        options.refuse("give a script, or -m and a module")
    return Program(words[0], options.module is not None, words[1:])


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if options.command in ("info", "cache"):
        from . import installation

        return installation.show() if options.command == "info" else installation.clear_cache()
    program = _program(options)
    try:
        if options.command == "explain":
            from .explain_command import explain_program

            return explain_program(program, options)
        whole.start(options.as_paddle)
        code = program.load()
        whole.start_without_numpy(code)
        program.run(code)
    except CannotRun as refusal:
        print(f"sot: {refusal}", file=sys.stderr)
        return refusal.status
    except BaseException:
        hide_our_frames()
        raise
    return 0
