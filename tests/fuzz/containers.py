"""Random loops over real lists, deques, heaps, sets and dicts, some of which are one object."""

import bisect
import collections
import heapq
import math
import random

from tests.opcode_executor.blocks.support import in_blocks, procedures
from tests.support import compare

# Each capital stands for a random expression: a list, a deque, an int or an item.
QUESTIONS = """
    len(L); len(Q); len(s); min(L); max(Q); sum(L); sum(Q); L[I]; Q[I]; X in L; X in Q; X in s
    L.count(X); L.index(X); L[I:I]; L[::I % 3 + 1]; list(L); L + L; [X] * I; bisect.bisect(L, X)
    max(d.values()); d.get(I); counts[I]; min(L, key=lambda x: -x); sorted(L, key=lambda x: x % 3)
    rng.choice(L); rng.randint(-2, I); math.hypot(X, I); L.pop(); L.pop(I); Q.pop(); Q.popleft()
    heapq.heappop(L); d.pop(I, None); d.pop(I); text[I:I].upper(); take(L); max(x * 2 for x in L)
"""
CHANGES = """
    L.append(X); L.append(X); L.insert(I, X); L.remove(X); L[I] = X; L[I] += 0.5; del L[I]
    Q.append(X); Q.appendleft(X); heapq.heappush(L, X); heapq.heappush(L, X); s.add(X); s.discard(X)
    d[I] = X; del d[I]; counts[I] += 1; rng.shuffle(L); b = L[I:]; a, b = b, a; b = L; last = X
"""
PARTS = {
    "L": ["a", "b", "lists[i % 3]", "lists[i // 25]"],
    "Q": ["p", "q", "queues[i // 35]"],
    "I": ["0", "-1", "2", "i % 5", "i % 7 - 3", "i // 9"],
    "X": ["i", "i * 0.5", "i % 4", "last", "1.5", "i % 3 == 0"],
}
PROGRAM = """
def take(items):
    items.append(len(items))
    return items.pop(0) + items[-1]

def f(n):
    a, b, last, seen = [0.5, 3, -2.0, 7, 1, 4.25], [*range(9)], 2, []
    p, q = collections.deque(b), collections.deque(a, maxlen=7)
    lists, queues, s, d = [a, b, a], [p, q], {{1, 2}}, {{0: 1.0, 2: 5}}
    counts, rng, text = collections.Counter(), random.Random(n), "abcdefgh"
    for i in range(n):
        try:
{body}
        except (LookupError, ValueError) as error:
            seen.append(repr(error))
            a.extend(range(5))
            p.extend(range(3))
    return seen, a, b, lists, queues, [*s], d, counts, rng.random()
"""


def program(seed):
    rng = random.Random(seed)

    def pick(choices):
        text = rng.choice(choices.replace("\n    ", "; ").split(";")[1:]).strip()
        text = text.replace("I %", "(I) %")
        return "".join(rng.choice(PARTS[x]) if x in PARTS else x for x in text)

    def statement():
        text = pick(CHANGES) if rng.random() < 0.5 else f"seen.append({pick(QUESTIONS)})"
        return f"if i % {rng.randint(2, 5)}: {text}" if rng.random() < 0.25 else text

    return PROGRAM.format(body="\n".join(" " * 12 + statement() for _ in range(rng.randint(3, 8))))


def check_containers(seed):
    source = program(seed)
    scope = {module.__name__: module for module in (bisect, collections, heapq, math, random)}
    exec(source, scope)
    try:
        with in_blocks():
            compare(scope["f"], (60,))
        assert procedures()
    except AssertionError as error:
        raise AssertionError(f"seed {seed}{source}{error}") from None
