"""Straight-line functions of any length, for measuring how long translation takes."""

from typing import Any

from .workload import Workload

# One operation each. With inputs in [0, 1) a pass through them contracts, so x stays finite.
STATEMENTS = ["x = x * b", "x = x + c", "x = x * {constant}", "x = a - x", "x = x + {constant}"]


def generated_workload(operations: int) -> Workload:
    lines = ["def generated(a, b, c):", "x = a"]
    for index in range(operations):
        # Constants differ so that no engine can recognise a repeated block.
        constant = 0.25 + 0.5 * index / operations
        lines.append(STATEMENTS[index % len(STATEMENTS)].format(constant=constant))
    lines.append("return x")
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile("\n    ".join(lines), "<generated>", "exec"), namespace)
    return Workload(
        f"generated_{operations}",
        namespace["generated"],
        lambda rng: (rng.random(1000), rng.random(1000), rng.random(1000)),
    )
