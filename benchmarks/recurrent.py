"""Times a recurrent cell that loops over a tensor-valued length, eager and in AST mode.

Run it as `python -m benchmarks.recurrent`. It exits with 1 if AST mode and eager `sot` differ.
"""

import argparse
import importlib
import json
import subprocess
import sys
from typing import Any

import numpy as np

from .runner import PROJECT_ROOT
from .timing import Stopwatch, run_in_turns

STEPS, BATCH, WIDTH = 100, 4, 32
TIMES_EAGER = 3


def make_model(paddle: Any) -> Any:
    class Recurrent(paddle.nn.Layer):
        """A gated recurrent unit."""

        def __init__(self) -> None:
            super().__init__()
            self.from_input = paddle.nn.Linear(WIDTH, 3 * WIDTH)
            self.from_state = paddle.nn.Linear(WIDTH, 3 * WIDTH)

        def forward(self, sequence: Any, length: Any) -> Any:
            state = paddle.zeros([BATCH, WIDTH])
            for step in range(length):
                x, h = self.from_input(sequence[step]), self.from_state(state)
                reset = paddle.nn.functional.sigmoid(x[:, :WIDTH] + h[:, :WIDTH])
                keep = paddle.nn.functional.sigmoid(x[:, WIDTH:-WIDTH] + h[:, WIDTH:-WIDTH])
                new = paddle.tanh(x[:, -WIDTH:] + reset * h[:, -WIDTH:])
                state = keep * state + (1 - keep) * new
            return state

    model, generator = Recurrent(), np.random.default_rng(0)
    for parameter in model.parameters():
        parameter.set_value(generator.normal(0, 0.2, parameter.shape).astype("float32"))
    return model


def measure(library: str) -> dict[str, Any]:
    """Seconds per call, eager and then converted, for each task, or a peer's error."""
    paddle = importlib.import_module(library)
    data = np.random.default_rng(1).normal(size=(STEPS, BATCH, WIDTH)).astype("float32")
    inputs = paddle.to_tensor(data), paddle.to_tensor(STEPS)

    def infer(model: Any) -> Any:
        with paddle.no_grad():
            return model(*inputs)

    def train(model: Any) -> Any:
        model.clear_gradients()
        model(*inputs).sum().backward()
        return model.from_state.weight.grad

    figures: dict[str, Any] = {}
    for task in (infer, train):
        models = make_model(paddle), paddle.jit.to_static(make_model(paddle), full_graph=True)
        try:
            eager, converted = ([task(model) for _ in range(3)][-1].numpy() for model in models)
        except Exception as error:
            if library == "sot":
                raise
            figures[f"{task.__name__} error"] = f"{error!r:.100}"
            continue
        stopwatches = [Stopwatch(task, (model,)) for model in models]
        run_in_turns(*stopwatches)
        figures[task.__name__] = (
            [each.best for each in stopwatches],
            np.array_equal(eager, converted),
        )
    return figures


def measure_paddle(python: str) -> dict[str, Any]:
    command = [python, "-m", "benchmarks.recurrent", "--as-peer"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=PROJECT_ROOT)
    if done.returncode:
        print(f"Paddle is left out: {done.stderr.strip().splitlines()[-1:]}")
        return {}
    return json.loads(done.stdout.splitlines()[-1])


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recurrent")
    parser.add_argument("--peer-python", default=sys.executable, help="interpreter with Paddle")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peer:
        print(json.dumps(measure("paddle")))
        return 0

    print(f"A GRU of width {WIDTH} over {STEPS} steps, batch {BATCH}")
    ours, theirs = measure("sot"), measure_paddle(options.peer_python)
    for task, ((eager, converted), is_equal) in ours.items():
        verdict = "met" if eager / converted >= TIMES_EAGER else "MISSED"
        verdict = verdict if is_equal else "OTHER BITS"
        print(
            f"{task:6} sot eager {eager * 1e3:.3f} ms   AST mode {converted * 1e3:.3f} ms   "
            f"{eager / converted:.1f}x   target {TIMES_EAGER}x {verdict}"
        )
        if task in theirs:
            (eager, peer), _ = theirs[task]
            print(
                f"{'':6} Paddle eager {eager * 1e3:.3f} ms   AST mode {peer * 1e3:.3f} ms   "
                f"sot is {peer / converted:.1f}x that   target 1x "
                + ("met" if peer > converted else "MISSED")
            )
        elif theirs:
            print(f"{'':6} Paddle's AST mode fails: {theirs[f'{task} error']}")
    return 0 if all(is_equal for _, is_equal in ours.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
