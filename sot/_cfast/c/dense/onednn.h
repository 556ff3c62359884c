/* Hands float32 products to oneDNN 3, which is loaded at run time. */
#ifndef SOT_DENSE_ONEDNN_H
#define SOT_DENSE_ONEDNN_H

#include "product.h"

typedef enum { MATMUL, CONVOLUTION, INPUT_GRADIENT, WEIGHT_GRADIENT } ProductKind;

/* `library` is a handle of `dlopen`. Returns whether it is oneDNN 3, and can now be used. */
bool sot_attach_onednn(void *library);
void sot_use_onednn(bool is_wanted);

/* False if the product is left to our own loops. Without the library it is refused. Only the
 * product's epilogue, and for a matmul its batch, need be set. */
bool sot_onednn_takes(const Product *product, ProductKind kind, SotStatus *status);

#endif
