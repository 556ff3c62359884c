"""Python's ints. They never wrap: what would not fit a register leaves the loop to Python."""

from __future__ import annotations

from ..regions.language import Builder, Register
from .values import PYTHON_INTS, Exact, Scalar, Word, constant

LARGEST = 2**63 - 1
ARITHMETIC = {"+": "add", "-": "subtract", "*": "multiply"}
BITWISE = {"&": "and", "|": "or", "^": "xor"}
DIVISIONS = {"//": "floor_divide", "%": "modulo"}
_MAX_SIZE = 12
_MAX_POWER = 4

Integer = Exact | Scalar


def is_integer(value: object) -> bool:
    return type(value) is Exact or (type(value) is Scalar and value.cls in PYTHON_INTS)


def require_not_negative(code: Builder, register: Register) -> Register:
    code.emit("require_between", register, 0, LARGEST)
    return register


def _has_word(value: Integer) -> bool:
    if isinstance(value, Exact):
        return _has_word(value.left) or _has_word(value.right)
    return value.cls is Word


def _signed(code: Builder, value: Integer) -> Register:
    value = evaluate(code, value)
    return require_not_negative(code, value.real) if value.cls is Word else value.real


def _unsigned(code: Builder, value: Integer) -> Register:
    value = evaluate(code, value)
    return value.real if value.cls is Word else require_not_negative(code, value.real)


def evaluate(code: Builder, value: Integer) -> Scalar:
    if isinstance(value, Scalar):
        return value
    symbol, left, right, _ = value
    if symbol in BITWISE and _has_word(value):
        return Scalar(
            Word, code.emit(BITWISE[symbol], _unsigned(code, left), _unsigned(code, right))
        )
    a, b = _signed(code, left), _signed(code, right)
    if symbol in BITWISE:
        return Scalar(int, code.emit(BITWISE[symbol], a, b))
    if symbol in ARITHMETIC:
        return Scalar(int, code.emit(f"checked_{ARITHMETIC[symbol]}", a, b, 1))
    shifted = code.emit("shift_left", a, b)
    code.emit("require_equal", code.emit("shift_right", shifted, b), a)
    return Scalar(int, shifted)


def _low_bits(code: Builder, value: Integer) -> Register:
    if isinstance(value, Scalar):
        return value.real
    symbol = value.symbol
    name = BITWISE.get(symbol) or ("shift_left" if symbol == "<<" else "")
    operands = _low_bits(code, value.left), _low_bits(code, value.right)
    return code.emit(name or f"wrapping_{ARITHMETIC[symbol]}", *operands)


def _masked(code: Builder, value: Integer, mask: Scalar) -> Scalar:
    bits = code.emit("and", _low_bits(code, value), _unsigned(code, mask))
    return Scalar(Word if mask.cls is Word else int, bits)


def _defer(code: Builder, symbol: str, a: Integer, b: Integer) -> Integer:
    size = 1 + sum(x.size for x in (a, b) if isinstance(x, Exact))
    if size > _MAX_SIZE:
        return _defer(code, symbol, evaluate(code, a), evaluate(code, b))
    return Exact(symbol, a, b, size)


def _bitwise(code: Builder, symbol: str, a: Integer, b: Integer) -> Integer:
    plain = [x for x in (a, b) if isinstance(x, Scalar) and x.cls is not Word]
    if len(plain) == 2:
        cls = bool if all(x.cls is bool for x in plain) else int
        return Scalar(cls, code.emit(BITWISE[symbol], plain[0].real, plain[1].real))
    # The mask is whichever is known to be one, or else the one that is not being computed.
    masks = [x for x in (b, a) if isinstance(x, Scalar) and (x.constant or 0) >= 0]
    if symbol == "&" and masks:
        mask = min(masks, key=lambda x: (x.constant is None, x.cls is Word))
        return _masked(code, a if mask is b else b, mask)
    return _defer(code, symbol, a, b)


def _modulo(code: Builder, a: Integer, modulus: Scalar) -> Scalar | None:
    known = modulus.constant
    if known and known > 0 and not known & known - 1:
        return _masked(code, a, constant(code, known - 1))
    if not isinstance(a, Exact) or _has_word(a) or modulus.cls is Word:
        return None
    for product, addend in ((a, constant(code, 0)), *[a[1:3], a[2:0:-1]] * (a.symbol == "+")):
        if isinstance(product, Exact) and product.symbol == "*":
            parts = [_signed(code, x) for x in (product.left, product.right, addend)]
            return Scalar(int, code.emit("product_modulo", *parts, modulus.real))
    return None


def binary(code: Builder, symbol: str, a: Integer, b: Integer) -> Integer | None:
    """None unless the result is an int."""
    if symbol in ARITHMETIC:
        return _defer(code, symbol, a, b)
    if symbol in BITWISE:
        return _bitwise(code, symbol, a, b)
    if symbol not in ("<<", ">>", "**", *DIVISIONS):
        return None
    b = evaluate(code, b)
    if symbol == "%" and (rest := _modulo(code, a, b)):
        return rest
    if symbol == "<<":
        return _defer(code, symbol, a, Scalar(int, require_not_negative(code, b.real)))
    if symbol == "**":
        if b.constant is not None and b.constant < 0:
            return None
        if b.constant in range(2, _MAX_POWER + 1):
            return _defer(code, "*", binary(code, "**", a, constant(code, b.constant - 1)) or a, a)
        if b.constant == 1 and not (isinstance(a, Scalar) and a.cls is bool):
            return a
        return Scalar(int, code.emit("power", _signed(code, a), _signed(code, b)))
    a = evaluate(code, a)
    if symbol == ">>":
        count = require_not_negative(code, b.real)
        if a.cls is not Word:
            return Scalar(int, code.emit("shift_right", a.real, count))
        return Scalar(
            int if count.value else Word, code.emit("unsigned_shift_right", a.real, count)
        )
    if Word not in (a.cls, b.cls):
        return Scalar(int, code.emit(DIVISIONS[symbol], a.real, b.real))
    result = code.emit(f"unsigned_{DIVISIONS[symbol]}", _unsigned(code, a), _unsigned(code, b))
    return Scalar(int if symbol == "%" and b.cls is not Word else Word, result)
