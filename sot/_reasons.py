"""Every reason that users are given for code left to Python or translated again, with its hint.

In a text, `{it}` becomes the user's own expression, and `{detail}` is what `of` was given.
tests/debug/test_reasons.py provokes each reason, follows its hint and sees the reason go.
"""

from __future__ import annotations

from typing import NamedTuple


class Reason(NamedTuple):
    topic: str
    text: str
    hint: str
    detail: str = ""

    def of(self, detail: object) -> Reason:
        return self._replace(detail=str(detail))

    def about(self, expression: str) -> str:
        """The sentence. Code whose source cannot be found has no expression."""
        it = f"`{expression}`" if expression else "this step"
        return self.text.format(it=it, detail=self.detail)

    def __str__(self) -> str:
        return self.about("")


_MOVE_OUT = (
    "do it before the call and pass its result in, or return what it needs and do it afterwards."
)

# Graph breaks. A reason that is raised as a plain string is the detail of NOT_CAPTURED.

NOT_CAPTURED = Reason(
    "not-captured",
    "{it} is left to Python, because {detail}",
    f"If it costs much time, move it out of the translated function: {_MOVE_OUT}",
)
CALL = Reason(
    "call",
    "{it} calls {detail}, which is not translated",
    "The call is as fast as ever, but the work before it is not fused with the work after it."
    f" If that matters, {_MOVE_OUT}",
)
CALLBACK = Reason(
    "callback",
    "{it} has NumPy call a Python function for each element or row",
    "Make the calls in a `for` loop that fills an array. The loop is compiled, function and all.",
)
ARGUMENT = Reason(
    "argument",
    "{it} is not translated with the argument `{detail}`",
    "Leave the argument out, and get its effect in a step of its own.",
)
THIRD_PARTY = Reason(
    "third-party",
    "{it} runs code of the package {detail} that is not translated",
    "Call the package outside the translated function, once for all the data if it can do that,"
    " and pass plain arrays in.",
)
ARRAY_BRANCH = Reason(
    "array-branch",
    "a branch depends on the contents of an array, in {it}",
    "If both sides are cheap and safe to compute, np.where(condition, a, b) keeps this in one"
    " graph; for tensors, sot.where.",
)
ARRAY_CHECK = Reason(
    "array-check",
    "a branch depends on the contents of an array, in the check {it}",
    "Make the check in the caller, on the arguments or on the result.",
)
RANDOM_BRANCH = Reason(
    "random-branch",
    "a branch depends on a random number, in {it}",
    "Draw the number in the caller and pass it in. A loop that is compiled whole needs no change.",
)
ARRAY_CONTENTS = Reason(
    "array-contents",
    "{it} depends on the contents of an array, which Python needs as a value of its own",
    "Keep it an array, as np.maximum does in place of `max`, and `&` in place of `and`. Or"
    " return it and read it in the caller.",
)
TENSOR_CONTENTS = Reason(
    "tensor-contents",
    "{it} reads the contents of a tensor",
    "Keep it a tensor: compute with it as it is, or return it and read it in the caller.",
)
TRAINING_STEP = Reason(
    "training-step",
    "{it} runs between two graphs, because {detail}",
    "This runs compiled code of its own, and its break costs little. To keep it out of the"
    " report, translate the whole step, from the forward pass on, and leave it no other break.",
)
CHANGING_CONSTANT = Reason(
    "changing-constant",
    "{it} needs a translation for each value that it is given, and there are too many",
    "Do this step in the caller, and pass in the number or the array that it gives.",
)
LARGE_CONTAINER = Reason(
    "large-container",
    "{it} reads a {detail} items",
    "Put the numbers in an array once, before the call, and pass that.",
)
ARRAY_KIND = Reason(
    "array-kind",
    "{it} uses {detail}, which is not compiled",
    "Convert it before the call to a plain array of a usual dtype, as np.array(x, dtype=float)"
    " does.",
)
RECORDS = Reason(
    "records",
    "{it} uses a structured array, which is not compiled",
    'Pass each field as an array of its own, as in f(table["price"].copy()).',
)
NOT_AN_ARRAY = Reason(
    "not-an-array",
    "{it} gives NumPy {detail} in place of an array",
    "Convert it with np.asarray before the call.",
)
LOG_HANDLER = Reason(
    "log-handler",
    "{it} logs through a handler or a filter of the program's own",
    "Log in the caller, or use only the handlers that come with `logging`.",
)
EXCLUDED = Reason(
    "excluded",
    "{it} calls {detail}, which is marked with not_to_static",
    "Remove the mark if the function no longer needs to run as plain Python.",
)
RAISES = Reason(
    "raises",
    "{it} may raise an exception, which is left to Python",
    "If it often does, test for the case beforehand.",
)

# Fallbacks

GENERATOR = Reason(
    "generator",
    "the function is a generator or a coroutine",
    "Put the array work in an ordinary function that this one calls, and translate that.",
)
TOO_LONG = Reason(
    "too-long",
    "at {it}, the budget of {detail} is used up",
    "This is too much to translate at once. Translate the functions that it calls, and not this"
    " one.",
)
RECOMPILE_CAP = Reason(
    "recompile-cap",
    "the code from here already has {detail} translations, which is the most",
    "Remove the commonest cause among this function's recompiles.",
)
DOES_NOT_PAY = Reason(
    "does-not-pay",
    "translating this part costs more time than it saves",
    "Remove the other causes that are given for this function. If there are none, it has too"
    " little work for each call: translate a caller that does more, or work on whole arrays.",
)
NEWER_NUMPY = Reason(
    "newer-numpy",
    "this NumPy is newer than any that sot was tested with, and computes some results differently",
    "Upgrade sot, or go back to an older NumPy.",
)
SOT_FAULT = Reason(
    "sot-fault",
    "sot had an internal error",
    "This is a bug in sot; please report it. Until then, mark the function with"
    " sot.jit.not_to_static, or do not decorate it.",
)

# Time outside translated code

NOT_TRANSLATED = Reason(
    "not-translated",
    "{it} is in no translated function",
    "Put it in a function that is decorated with sot.symbolic_translate. If that does not speed it"
    " up, the next report will say why.",
)

# Steps of a loop that are left to Python.

PYTHON_LOOP = Reason(
    "python-loop",
    "{it} cannot be part of a compiled loop, because {detail}",
    "It runs at Python's speed, which matters only if turns are short. Then move this step out of"
    " the loop.",
)
LOOP_CALL = Reason(
    "loop-call",
    "{it} calls {detail}, which a compiled loop leaves to Python",
    "Move the call out of the loop: keep its arguments in an array and make the calls afterwards,"
    " or use a NumPy function that does the same.",
)
LOOP_ITEMS = Reason(
    "loop-items",
    "{it} has items that Python must fetch from a {detail}",
    "Put the items into a list, a range or an array, and loop over that.",
)
LOOP_RECURSION = Reason(
    "loop-recursion",
    "{it} is a call that is recursive or nested too deeply",
    "Write the recursion as a loop.",
)


def in_a_loop(reason: Reason) -> Reason:
    """The same cause, where what it stops is the compiling of a whole loop."""
    twins = {NOT_CAPTURED: PYTHON_LOOP, CALL: LOOP_CALL, LARGE_CONTAINER: LOOP_ITEMS}
    twin = twins.get(reason.of(""))
    return twin.of(reason.detail) if twin else reason


# Recompiles, where the detail is the guard that failed.

DTYPE = Reason("dtype", "{detail}", "Convert it to one dtype before the call, with astype.")
RANK = Reason("rank", "{detail}", "Reshape it to one number of axes before the call.")
LAYOUT = Reason(
    "layout", "{detail}", "Pass np.ascontiguousarray(x), if the function does not write to it."
)
LENGTH = Reason(
    "length",
    "{detail}",
    "Each length of a list or tuple gets its own translation. Stack the items into one array.",
)
SIZE = Reason(
    "size",
    "{detail}",
    "A size or an int is a constant until it changes, and then a variable. This needs no fix.",
)
TYPE = Reason(
    "type",
    "{detail}",
    "Pass one type: convert numbers with float(), and define a class once, not for each call.",
)
VALUE = Reason(
    "value",
    "{detail}",
    "Each value, or each outcome of a test, gets its own translation. If there are many, make"
    " the choice in the caller.",
)
