"""Records what the real Paddle does: `python -m tests.like_paddle.record [NAME ...]`.

A name is that of a table or of a namespace. Without any, all are recorded.
"""

import argparse
import json
import sys
import warnings
from pathlib import Path

from . import names
from .cases import HERE, TABLES


def outcomes(paddle, table):
    for line in table.lines:
        try:
            yield table.split(line)[1], table.outcome(paddle, line)
        except Exception as error:
            yield table.split(line)[1], error


def signatures(paddle, namespace):
    owner = names.find(paddle, namespace)
    return ((name, names.parameters(owner, name)) for name in names.public_names(owner))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*TABLES, *names.NAMESPACES])
    parser.add_argument("--into", type=Path, default=HERE / "recorded")
    options = parser.parse_args()
    import paddle

    warnings.simplefilter("ignore")
    options.into.mkdir(parents=True, exist_ok=True)
    failures = []
    for name in options.names:
        rows = outcomes(paddle, TABLES[name]) if name in TABLES else signatures(paddle, name)
        with (options.into / f"{name}.jsonl").open("w") as file:
            for key, value in rows:
                if isinstance(value, Exception):
                    failures.append(f"Paddle fails on {key}\n    {value!r:.400}")
                else:
                    print(json.dumps([key, value], separators=",:"), file=file)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
