#include "onednn.h"
#include "routines.h"

static const intptr_t no_strides[SOT_MAX_DIMS];

static Matrix last_two_axes(const SotArray *array) {
    const intptr_t *shape = array->shape + array->ndim, *strides = array->strides + array->ndim;
    return (Matrix){array->data, plain_axis(shape[-2], strides[-2]),
                    plain_axis(shape[-1], strides[-1])};
}

/* Matrices that share their `b` and lie end to end are one tall matrix. */
static bool join_last_batch_axis(Product *product) {
    const int axis = product->batch_rank - 1;
    if (axis < 0) return false;
    const intptr_t count = product->batch_shape[axis], rows = length(&product->a.rows);
    if (count != 1) {
        if (product->batch_strides[1][axis]) return false;
        const intptr_t a_stride = product->batch_strides[0][axis];
        if (rows == 1) product->a.rows.strides[2] = a_stride;
        if (a_stride != rows * product->a.rows.strides[2]) return false;
        for (int i = 0; i < product->epilogue.lane_count; i++)
            if (product->batch_strides[2 + i][axis] != rows * product->epilogue.lanes[i].row_stride)
                return false;
    }
    product->a.rows.sizes[2] *= count;
    product->batch_rank--;
    return true;
}

SotStatus sot_matmul(const SotCall *call) {
    const SotArray *a = &call->arrays[0], *b = &call->arrays[1];
    const SotArray *result = &call->arrays[call->array_count - 1];
    Product product;
    product.call = call, product.loops = sot_dense_loops(call);
    product.is_winograd = false;
    product.a = last_two_axes(a);
    product.b_is_packed = call->options[0];
    product.b = product.b_is_packed
                    ? sot_packed_matrix(b->data, a->shape[a->ndim - 1],
                                        result->shape[result->ndim - 1], a->itemsize)
                    : last_two_axes(b);
    sot_read_epilogue(call, 1, &product.epilogue);
    product.batch_rank = result->ndim - 2, product.batch_shape = result->shape;
    for (int i = 0; i < call->array_count; i++)
        product.batch_strides[i] = call->arrays[i].ndim ? call->arrays[i].strides : no_strides;
    if (product.b_is_packed) product.batch_strides[1] = no_strides;
    while (join_last_batch_axis(&product)) continue;
    product.places = plain_axis(length(&product.a.rows), 1);
    SotStatus status;
    return sot_onednn_takes(&product, MATMUL, &status) ? status : sot_multiply(&product);
}

SotStatus sot_pack(const SotCall *call) {
    const SotArray *from = &call->arrays[0], *to = &call->arrays[1];
    sot_copy_matrices(call, from->shape[0], last_two_axes(from), from->strides[0],
                      (Strips){to->data, STRIP, to->strides[1]}, to->strides[0], true);
    return SOT_DONE;
}

SotStatus sot_transpose(const SotCall *call) {
    const SotArray *from = &call->arrays[0], *to = &call->arrays[1];
    sot_copy_matrices(call, from->shape[0], last_two_axes(from), from->strides[0],
                      (Strips){to->data, to->strides[1], STRIP}, to->strides[0], false);
    return SOT_DONE;
}
