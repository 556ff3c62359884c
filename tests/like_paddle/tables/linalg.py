"""Vectors of a factorisation are compared by size, since their signs are LAPACK's choice."""

SLOW = True
TOLERANCE = 1e-3


def helpers(p):
    def positive(x):
        return x @ x.conj().mT + p.eye(x.shape[-2])

    def sizes(factors):
        return [x.abs() for x in factors]

    return {"L": p.linalg, "positive": positive, "sizes": sizes}
