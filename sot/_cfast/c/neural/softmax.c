/* Softmax along rows, and the loss of a class. Arrays are [rows, width] unless said otherwise. */
#include <math.h>

#include "routines.h"

#define ROWS_AT_ONCE 8
#define COST 20 /* of one element, in additions */

enum { IGNORED, USES_SOFTMAX, DIVIDES }; /* the options of the loss */
enum { BY_ONE, BY_ALL, BY_THOSE_NOT_IGNORED };

static intptr_t rows_at_once(intptr_t width) { return width <= 512 ? ROWS_AT_ONCE : 1; }

#define BODY "softmax.inc"
#include "each_level.inc"

static SotStatus each_row(const SotCall *call, SotRange range, void *shared) {
    sot_run_ranges(call, range, shared, LENGTH(0, 0), LENGTH(0, 0) * LENGTH(0, 1) * COST);
    return SOT_DONE;
}

/* x -> y. The option asks for the logarithm. */
SotStatus sot_softmax(const SotCall *call) {
    return each_row(call, call->options[0] ? VERSION(log_softmax) : VERSION(softmax), NULL);
}

/* g, y -> the gradient of x */
SotStatus sot_softmax_gradient(const SotCall *call) {
    return each_row(
        call, call->options[0] ? VERSION(log_softmax_gradient) : VERSION(softmax_gradient), NULL);
}

static intptr_t loss_divisor(const SotCall *call) {
    const int64_t divides = call->options[DIVIDES];
    intptr_t count = 0;
    for (intptr_t row = 0; divides != BY_ONE && row < LENGTH(0, 0); row++)
        count += divides == BY_ALL || DATA(int64_t, 1)[row] != call->options[IGNORED];
    return max(count, 1);
}

static bool labels_fit(const SotCall *call) {
    return sot_indices_fit(&call->arrays[1], LENGTH(0, 1), &call->options[IGNORED]);
}

/* x, labels [rows] -> losses [rows], their sum or mean [] */
SotStatus sot_class_loss(const SotCall *call) {
    if (!labels_fit(call)) return SOT_REFUSED;
    each_row(call, VERSION(class_loss), NULL);
    VERSION(total_loss)(call, loss_divisor(call));
    return SOT_DONE;
}

/* x, labels [rows], g [rows] or [] -> the gradient of x. Only softmax reads x. */
SotStatus sot_class_loss_gradient(const SotCall *call) {
    if (!labels_fit(call)) return SOT_REFUSED;
    intptr_t divisor = loss_divisor(call);
    return each_row(call, VERSION(class_loss_gradient), &divisor);
}
