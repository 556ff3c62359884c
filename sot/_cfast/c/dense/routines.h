/* The routines of `sot._cfast.kernels.dense`, for float32 and float64.
 *
 * Each product takes two operands and then the lanes of its epilogue, of which the last is its
 * result. Its options end with the steps. Images are [batch, height, width, channels], with any
 * strides as operands, and as lanes with contiguous channels and evenly spaced pixels. */
#ifndef SOT_DENSE_ROUTINES_H
#define SOT_DENSE_ROUTINES_H

#include "../routine.h"

/* Stacks of matrices that have the same batch axes. The option says whether the second is packed.
 */
SotStatus sot_matmul(const SotCall *call);
/* From [matrices, rows, columns] to [matrices, strips, rows, columns of a strip]. */
SotStatus sot_pack(const SotCall *call);
/* From [matrices, rows, columns] to the same with contiguous columns. */
SotStatus sot_transpose(const SotCall *call);

/* These have the options of `Filter`. Weights are [out, in / groups, height, width]. */
SotStatus sot_convolve(const SotCall *call);        /* of an image and weights, perhaps packed */
SotStatus sot_input_gradient(const SotCall *call);  /* of the result's gradient and the weights */
/* Of the image and the result's gradient, whose channels are contiguous. It gives
 * [out, height * width * in / groups]. */
SotStatus sot_weight_gradient(const SotCall *call);

/* Several routines, each of which takes the result of the one before as its first array. It has the
 * arrays of each in turn, and of those that are handed on only the shapes count. Its options are,
 * for each stage: its kind, its address, its numbers of arrays and of options, and those. */
SotStatus sot_chain(const SotCall *call);
#define MOST_STAGES 4
/* A convolution, a product of stacks of matrices, or a routine that takes [rows, width]. */
typedef enum { OF_FILTERS, OF_MATRICES, OF_ROWS } StageKind;

#endif
