"""Limited-memory BFGS, for problems small and steady enough to be evaluated whole at each step."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..nn.utils import parameters_to_vector, vector_to_parameters
from ..tensor.autograd.modes import enable_grad, no_grad
from ..tensor.core import Tensor
from ..tensor.functions.conversion import to_tensor
from ..tensor.functions.creation import zeros_like
from .base import Optimizer
from .line_search import Trial, strong_wolfe


def _largest(vector: Tensor) -> float:
    return float(abs(vector).max())


class LBFGS(Optimizer):
    """The parameters form one vector. As in Paddle, weight decay and clipping do nothing."""

    def __init__(
        self,
        learning_rate: float = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-07,
        tolerance_change: float = 1e-09,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        if line_search_fn not in (None, "strong_wolfe"):
            raise ValueError(
                f"line_search_fn must be None or 'strong_wolfe', not {line_search_fn!r}"
            )
        super().__init__(learning_rate, parameters, name=name)
        self.max_iter, self.max_eval = max_iter, max_eval or max_iter * 5 // 4
        self.tolerance_grad, self.tolerance_change = tolerance_grad, tolerance_change
        self.history_size, self.line_search_fn = history_size, line_search_fn
        self.state: dict[str, Any] = {}  # under the keys that Paddle saves

    def _evaluate(self, closure: Callable[[], Any]) -> tuple[Any, Tensor]:
        with enable_grad():
            loss = closure()
        self.state["func_evals"] = self.state.get("func_evals", 0) + 1
        grads = [zeros_like(p) if p.grad is None else p.grad for p in self._parameter_list]
        return loss, parameters_to_vector(grads)

    def _remember(self, gradient: Tensor) -> None:
        """Add the last step to the history, unless the loss curved the wrong way along it."""
        state = self.state
        change, moved = gradient - state["prev_flat_grad"], state["d"] * state["alpha"]
        if (curvature := change.dot(moved)) > 1e-10:
            for key, value in ("old_yk", change), ("old_sk", moved), ("ro", 1 / curvature):
                state[key] = [*state[key], value][-self.history_size :]
            state["H_diag"] = curvature / change.dot(change)

    def _direction(self, gradient: Tensor) -> Tensor:
        """The two-loop recursion, which multiplies by an estimate of the inverse Hessian."""
        state = self.state
        if "d" in state:
            self._remember(gradient)
        else:
            state.update(old_yk=[], old_sk=[], ro=[], H_diag=to_tensor(1.0, gradient.dtype))
        history = list(zip(state["old_yk"], state["old_sk"], state["ro"], strict=True))
        direction, shares = -gradient, []
        for change, moved, scale in reversed(history):
            shares.append(moved.dot(direction) * scale)
            direction = direction - change * shares[-1]
        direction = direction * state["H_diag"]
        for change, moved, scale in history:
            direction = direction + moved * (shares.pop() - change.dot(direction) * scale)
        return direction

    def _search(
        self, closure: Callable[[], Any], start: Trial, size: float, is_last: bool
    ) -> Trial:
        """Move the parameters along the direction, and return where they are."""
        origin, direction = parameters_to_vector(self._parameter_list), self.state["d"]

        def move(size: float) -> None:
            vector_to_parameters(origin + direction * size, self._parameter_list)

        def probe(size: float) -> Trial:
            move(size)
            loss, gradient = self._evaluate(closure)
            return Trial(size, float(loss), float(gradient.dot(direction)), gradient)

        if self.line_search_fn:
            found = strong_wolfe(probe, start, size, self.tolerance_change / _largest(direction))
        elif is_last:
            found = start._replace(size=size)  # the next step evaluates it anyway
        else:
            return probe(size)
        move(found.size)
        return found

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """`closure` clears the gradients, calls `backward` and returns the loss.

        The result is the first such loss.
        """
        with no_grad():
            return self._descend(closure)

    def _descend(self, closure: Callable[[], Any]) -> Any:
        state = self.state
        budget = state.get("func_evals", 0) + self.max_eval
        first, gradient = self._evaluate(closure)
        loss = float(first)
        for left in reversed(range(self.max_iter)):
            if _largest(gradient) <= self.tolerance_grad:
                break
            size = self.get_lr() * (1 if "d" in state else min(1, 1 / float(abs(gradient).sum())))
            direction = self._direction(gradient)
            state.update(d=direction, alpha=size, prev_flat_grad=gradient, prev_loss=loss)
            state["n_iter"] = state.get("n_iter", 0) + 1
            if (slope := float(gradient.dot(direction))) > -self.tolerance_change:
                break
            start = Trial(0.0, loss, slope, gradient)
            state["alpha"], loss, _, gradient = self._search(closure, start, size, not left)
            change = min(_largest(direction) * state["alpha"], abs(loss - start.loss))
            if change < self.tolerance_change or state["func_evals"] >= budget:
                break
        return first

    def minimize(self, loss: Tensor, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("LBFGS evaluates the loss itself: call step(closure)")

    def state_dict(self) -> dict[str, Any]:
        return {"state": dict(self.state)}

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        state, size = dict(state_dict["state"]), sum(p.size for p in self._parameter_list)
        if "d" in state and state["d"].size != size:
            raise ValueError(f"the state is for {state['d'].size} elements, and there are {size}")
        self.state = state

    load_state_dict = set_state_dict
