INLINE T F(row_maximum)(const T *x, intptr_t width) {
    V best = F(repeated)(-INFINITY);
    EACH_VECTOR(width, best = F(larger)(best, F(load_or)(x + at, n, -INFINITY)));
    return F(largest_lane)(best);
}

/* The sum of exp(x - top). Its terms go to `out`, if there is one. */
TARGET static T F(exponentials)(T *out, const T *x, T top, intptr_t width) {
    V sum = {0};
    EACH_VECTOR(width, {
        const V term = F(exp_of_negative)(F(load_or)(x + at, n, -INFINITY) - top);
        if (out) F(store)(out + at, n, term);
        sum += term;
    });
    return F(sum_of_lanes)(sum);
}

/* out = softmax(x) * factor, for `rows` rows. Each pass covers them all, so that the rows' folds
 * and divisions overlap. */
TARGET static void F(scaled_softmax)(T *out, const T *x, const T *factors, intptr_t rows,
                                     intptr_t width) {
    T tops[ROWS_AT_ONCE], scales[ROWS_AT_ONCE];
    for (intptr_t row = 0; row < rows; row++) tops[row] = F(row_maximum)(x + row * width, width);
    for (intptr_t row = 0; row < rows; row++)
        scales[row] = (factors ? factors[row] : 1) /
                      F(exponentials)(out + row * width, x + row * width, tops[row], width);
    for (intptr_t row = 0; row < rows; row++, out += width)
        EACH_VECTOR(width, F(store)(out + at, n, F(load)(out + at, n) * scales[row]));
}

RANGE(softmax) {
    const intptr_t width = LENGTH(0, 1), step = rows_at_once(width);
    for (intptr_t row = first; row < end; row += step)
        F(scaled_softmax)(DATA(T, 1) + row * width, DATA(T, 0) + row * width, NULL,
                          min(step, end - row), width);
}

RANGE(log_softmax) {
    const intptr_t width = LENGTH(0, 1);
    for (intptr_t row = first; row < end; row++) {
        const T *x = DATA(T, 0) + row * width, top = F(row_maximum)(x, width);
        const T total = log(F(exponentials)(NULL, x, top, width));
        T *out = DATA(T, 1) + row * width;
        EACH_VECTOR(width, F(store)(out + at, n, F(load)(x + at, n) - top - total));
    }
}

RANGE(softmax_gradient) {
    const intptr_t width = LENGTH(0, 1);
    for (intptr_t row = first; row < end; row++) {
        const T *g = DATA(T, 0) + row * width, *y = DATA(T, 1) + row * width;
        T *out = DATA(T, 2) + row * width;
        V sum = {0};
        EACH_VECTOR(width, sum += F(load)(g + at, n) * F(load)(y + at, n));
        const T total = F(sum_of_lanes)(sum);
        EACH_VECTOR(width,
                    F(store)(out + at, n, (F(load)(g + at, n) - total) * F(load)(y + at, n)));
    }
}

RANGE(log_softmax_gradient) {
    const intptr_t width = LENGTH(0, 1);
    for (intptr_t row = first; row < end; row++) {
        const T *g = DATA(T, 0) + row * width, *y = DATA(T, 1) + row * width;
        T *out = DATA(T, 2) + row * width;
        V sum = {0};
        EACH_VECTOR(width, sum += F(load)(g + at, n));
        const T total = F(sum_of_lanes)(sum);
        EACH_VECTOR(width, {
            const V chance = F(exp_of_negative)(F(load)(y + at, n));
            F(store)(out + at, n, F(load)(g + at, n) - chance * total);
        });
    }
}

RANGE(class_loss) {
    const intptr_t width = LENGTH(0, 1);
    for (intptr_t row = first; row < end; row++) {
        const int64_t label = DATA(int64_t, 1)[row];
        const T *x = DATA(T, 0) + row * width;
        T *loss = DATA(T, 2) + row;
        if (label == call->options[IGNORED]) {
            *loss = 0;
        } else if (call->options[USES_SOFTMAX]) {
            const T top = F(row_maximum)(x, width);
            *loss = (T)log(F(exponentials)(NULL, x, top, width)) - (x[label] - top);
        } else {
            *loss = -x[label];
        }
    }
}

TARGET static void F(total_loss)(const SotCall *call, intptr_t divisor) {
    double total = 0;
    for (intptr_t row = 0; row < LENGTH(0, 0); row++) total += DATA(T, 2)[row];
    *DATA(T, 3) = total / divisor;
}

RANGE(class_loss_gradient) {
    const intptr_t width = LENGTH(0, 1), step = rows_at_once(width);
    const T divisor = *(intptr_t *)shared;
    for (intptr_t start = first; start < end; start += step) {
        const intptr_t rows = min(step, end - start);
        T *out = DATA(T, 3) + start * width, factors[ROWS_AT_ONCE];
        for (intptr_t row = 0; row < rows; row++)
            factors[row] = DATA(T, 2)[call->arrays[2].ndim ? start + row : 0] / divisor;
        if (call->options[USES_SOFTMAX])
            F(scaled_softmax)(out, DATA(T, 0) + start * width, factors, rows, width);
        for (intptr_t row = 0; row < rows; row++, out += width) {
            const int64_t label = DATA(int64_t, 1)[start + row];
            const bool counts = label != call->options[IGNORED];
            if (!counts || !call->options[USES_SOFTMAX]) memset(out, 0, width * sizeof(T));
            if (counts) out[label] -= factors[row];
        }
    }
}
