from sot.graph.symbolic import divide_exactly, hint, never_negative, new_symbol, product

N, M = new_symbol("n", 5, is_size=True), new_symbol("m", 3, is_size=True)
K = new_symbol("k", 2)


def test_equal_polynomials_are_spelt_alike():
    assert (N + 1) * (N - 1) == N * N - 1
    assert hash(product([N, 2, M])) == hash(M * N * 2)


def test_what_cancels_is_a_plain_int():
    assert type(N + 3 - N) is int
    assert N * 0 == 0


def test_the_hint_is_the_value_in_the_traced_call():
    assert hint(7 - N * M + K) == -6


def test_only_sums_of_sizes_are_known_not_to_be_negative():
    assert never_negative(N * M + 2)
    assert not any(map(never_negative, [N - 1, N - M, K, -1]))


def test_exact_division():
    assert divide_exactly(4 * N * M + 2 * M, 2 * M) == 2 * N + 1
    assert [divide_exactly(N, divisor) for divisor in (2, M, N + 1, 0)] == [None] * 4
