#include "onednn.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "convolution.h"

/* The part of oneDNN's C interface that is used. Each function returns 0 if it succeeds. */
typedef void *Handle;
typedef const int64_t *Dims;
typedef struct {
    int name;
    Handle memory;
} Argument;

enum {
    CPU = 1,
    IN_ORDER = 1,
    FLOAT32 = 3,
    ANY_LAYOUT = 1,
    FORWARD = 64,
    DIRECT = 1,
    OF_ARGUMENT = 255
};
enum { SOURCE = 1, TARGET = 17, WEIGHTS = 33, GRADIENT_OF = 128 };
#define ITS_OWN_MEMORY ((void *)-1)

#define EACH_FUNCTION(X)                                                                        \
    X(const int *, version, void)                                                               \
    X(int, engine_create, Handle *, int, size_t)                                                \
    X(int, stream_create, Handle *, Handle, unsigned)                                           \
    X(int, stream_wait, Handle)                                                                 \
    X(int, stream_destroy, Handle)                                                              \
    X(int, memory_desc_create_with_strides, Handle *, int, Dims, int, Dims)                     \
    X(int, memory_desc_create_with_tag, Handle *, int, Dims, int, int)                          \
    X(int, memory_desc_equal, Handle, Handle)                                                   \
    X(int, memory_desc_destroy, Handle)                                                         \
    X(int, memory_create, Handle *, Handle, Handle, void *)                                     \
    X(int, memory_destroy, Handle)                                                              \
    X(Handle, primitive_desc_query_md, Handle, int, int)                                        \
    X(int, primitive_desc_destroy, Handle)                                                      \
    X(int, primitive_create, Handle *, Handle)                                                  \
    X(int, primitive_execute, Handle, Handle, int, const Argument *)                            \
    X(int, primitive_destroy, Handle)                                                           \
    X(int, reorder_primitive_desc_create, Handle *, Handle, Handle, Handle, Handle, Handle)     \
    X(int, matmul_primitive_desc_create, Handle *, Handle, Handle, Handle, Handle, Handle, Handle) \
    X(int, convolution_forward_primitive_desc_create, Handle *, Handle, int, int, Handle,       \
      Handle, Handle, Handle, Dims, Dims, Dims, Dims, Handle)                                   \
    X(int, convolution_backward_data_primitive_desc_create, Handle *, Handle, int, Handle,      \
      Handle, Handle, Dims, Dims, Dims, Dims, Handle, Handle)                                   \
    X(int, convolution_backward_weights_primitive_desc_create, Handle *, Handle, int, Handle,   \
      Handle, Handle, Handle, Dims, Dims, Dims, Dims, Handle, Handle)

#define DECLARE(Result, name, ...) Result (*name)(__VA_ARGS__);
static struct {
    EACH_FUNCTION(DECLARE)
} dnnl;

static void (*set_threads)(int); /* OpenMP's, if it was built with that */
static Handle engine;
static atomic_bool is_attached, is_in_use;

/* A forked child would wait for ever for OpenMP's workers, which it does not inherit. So they are
   dismissed before a fork, and each side starts its own. If they cannot be, the child uses none. */
enum { OMP_PAUSE_SOFT = 1 };
static int (*dismiss_workers)(int kind);
static _Thread_local bool keeps_workers;
static bool has_lost_workers;

static void before_fork(void) {
    keeps_workers = !dismiss_workers || dismiss_workers(OMP_PAUSE_SOFT);
}

static void in_child(void) { has_lost_workers |= keeps_workers; }

bool sot_attach_onednn(void *library) {
#define FIND(Result, name, ...) \
    if (!(*(void **)&dnnl.name = dlsym(library, "dnnl_" #name))) return false;
    EACH_FUNCTION(FIND)
    *(void **)&set_threads = dlsym(library, "omp_set_num_threads");
    *(void **)&dismiss_workers = dlsym(library, "omp_pause_resource_all");
    pthread_atfork(before_fork, NULL, in_child);
    is_attached = *dnnl.version() == 3 && !dnnl.engine_create(&engine, CPU, 0);
    return is_attached;
}

void sot_use_onednn(bool is_wanted) { is_in_use = is_wanted; }

/* An array as oneDNN takes it, with strides that count elements. */
typedef struct {
    int name, rank;
    int64_t dims[SOT_MAX_DIMS], strides[SOT_MAX_DIMS];
    float *data, *copy;
    Handle layout, any_layout, memory, in_its_layout;
} Operand;

static float *copy_out(const SotArray *array, int axis, const char *from, float *to) {
    if (axis == array->ndim) return (float *)memcpy(to, from, sizeof *to) + 1;
    for (intptr_t i = 0; i < array->shape[axis]; i++)
        to = copy_out(array, axis + 1, from + i * array->strides[axis], to);
    return to;
}

/* The array in C order: itself, a copy, or for the result new memory. */
static bool lay_out(Operand *operand, const SotArray *array, bool is_result) {
    int64_t size = 1;
    bool is_dense = !is_result;
    for (int axis = (operand->rank = array->ndim) - 1; axis >= 0; size *= array->shape[axis--]) {
        operand->dims[axis] = array->shape[axis], operand->strides[axis] = size;
        is_dense &=
            array->shape[axis] == 1 || array->strides[axis] == size * (intptr_t)sizeof(float);
    }
    operand->data =
        is_dense ? (float *)array->data : (operand->copy = malloc(size * sizeof(float)));
    if (operand->copy && !is_result) copy_out(array, 0, array->data, operand->copy);
    return operand->data;
}

static void put_channels_second(Operand *x) {
    for (int64_t *each = x->dims; each; each = each == x->dims ? x->strides : NULL) {
        const int64_t channels = each[3];
        each[3] = each[2], each[2] = each[1], each[1] = channels;
    }
}

static void split_into_groups(Operand *weights, int64_t groups) {
    memmove(weights->dims + 1, weights->dims, weights->rank * sizeof(int64_t));
    memmove(weights->strides + 1, weights->strides, weights->rank++ * sizeof(int64_t));
    weights->dims[0] = groups, weights->dims[1] /= groups;
    weights->strides[0] *= weights->dims[1];
}

static bool describe(Operand *x) {
    return !dnnl.memory_desc_create_with_strides(&x->layout, x->rank, x->dims, FLOAT32,
                                                 x->strides) &&
           !dnnl.memory_desc_create_with_tag(&x->any_layout, x->rank, x->dims, FLOAT32,
                                             ANY_LAYOUT) &&
           !dnnl.memory_create(&x->memory, x->layout, engine, x->data);
}

/* NULL if oneDNN has no way to do it. The operands are the routine's two, then its result. */
static Handle plan_matmul(Operand *operands) {
    Operand *a = &operands[0], *b = &operands[1], *result = &operands[2];
    Handle plan = NULL;
    a->name = SOURCE, b->name = WEIGHTS, result->name = TARGET;
    if (describe(a) && describe(b) && describe(result))
        dnnl.matmul_primitive_desc_create(&plan, engine, a->layout, b->layout, NULL, result->layout,
                                          NULL);
    return plan;
}

static Handle plan_convolution(Operand *operands, ProductKind kind, const Filter *f) {
    Operand *x = &operands[kind == INPUT_GRADIENT ? 2 : 0],
            *w = &operands[kind == WEIGHT_GRADIENT ? 2 : 1];
    Operand *y = &operands[kind == CONVOLUTION ? 2 : kind == INPUT_GRADIENT ? 0 : 1];
    x->name = SOURCE + GRADIENT_OF * (kind == INPUT_GRADIENT);
    w->name = WEIGHTS + GRADIENT_OF * (kind == WEIGHT_GRADIENT);
    y->name = TARGET + GRADIENT_OF * (kind != CONVOLUTION);
    put_channels_second(x);
    put_channels_second(y);
    if (kind == WEIGHT_GRADIENT) put_channels_second(w);
    if (f->groups > 1) split_into_groups(w, f->groups);
    int64_t gaps[2], after[2];
    for (int i = 0; i < 2; i++) {
        gaps[i] = f->dilation[i] - 1;
        after[i] = padding_after(f, i, x->dims[2 + i], y->dims[2 + i]);
    }
    Handle forward = NULL, plan = NULL;
    if (!describe(x) || !describe(w) || !describe(y) ||
        dnnl.convolution_forward_primitive_desc_create(
            &forward, engine, FORWARD, DIRECT, x->any_layout, w->any_layout, NULL, y->any_layout,
            f->stride, gaps, f->before, after, NULL))
        return NULL;
    if (kind == CONVOLUTION) return forward;
    if (kind == INPUT_GRADIENT)
        dnnl.convolution_backward_data_primitive_desc_create(
            &plan, engine, DIRECT, x->any_layout, w->any_layout, y->any_layout, f->stride, gaps,
            f->before, after, forward, NULL);
    else
        dnnl.convolution_backward_weights_primitive_desc_create(
            &plan, engine, DIRECT, x->any_layout, w->any_layout, NULL, y->any_layout, f->stride,
            gaps, f->before, after, forward, NULL);
    dnnl.primitive_desc_destroy(forward);
    return plan;
}

static bool execute(Handle plan, Handle stream, int count, const Argument *arguments) {
    Handle primitive = NULL;
    const bool is_done = !dnnl.primitive_create(&primitive, plan) &&
                         !dnnl.primitive_execute(primitive, stream, count, arguments) &&
                         !dnnl.stream_wait(stream);
    dnnl.primitive_destroy(primitive);
    return is_done;
}

static bool reorder(Handle stream, Handle from, Handle from_layout, Handle to, Handle to_layout) {
    Handle plan = NULL;
    const bool is_done =
        !dnnl.reorder_primitive_desc_create(&plan, from_layout, engine, to_layout, engine, NULL) &&
        execute(plan, stream, 2, (Argument[]){{SOURCE, from}, {TARGET, to}});
    dnnl.primitive_desc_destroy(plan);
    return is_done;
}

static bool run(Handle plan, Handle stream, Operand *operands) {
    Argument arguments[3];
    Handle wanted = NULL;
    for (int i = 0; i < 3; i++) {
        Operand *x = &operands[i];
        wanted = dnnl.primitive_desc_query_md(plan, OF_ARGUMENT, x->name);
        if (!dnnl.memory_desc_equal(wanted, x->layout) &&
            (dnnl.memory_create(&x->in_its_layout, wanted, engine, ITS_OWN_MEMORY) ||
             (i < 2 && !reorder(stream, x->memory, x->layout, x->in_its_layout, wanted))))
            return false;
        arguments[i] = (Argument){x->name, x->in_its_layout ? x->in_its_layout : x->memory};
    }
    const Operand *result = &operands[2];
    return execute(plan, stream, 3, arguments) &&
           (!result->in_its_layout ||
            reorder(stream, result->in_its_layout, wanted, result->memory, result->layout));
}

static intptr_t size_of(const SotArray *array) {
    intptr_t size = 1;
    for (int axis = 0; axis < array->ndim; axis++) size *= array->shape[axis];
    return size;
}

bool sot_onednn_takes(const Product *product, ProductKind kind, SotStatus *status) {
    if (!is_in_use) return false;
    *status = is_attached ? SOT_DONE : SOT_REFUSED;
    if (!is_attached) return true;
    const SotCall *call = product->call;
    const Filter *filter = (const Filter *)call->options;
    SotArray arrays[] = {call->arrays[0], call->arrays[1], call->arrays[call->array_count - 1]};
    const intptr_t size = size_of(&arrays[2]), columns = arrays[2].shape[arrays[2].ndim - 1];
    /* A weight is packed only if another thread has just set the flag. */
    const bool is_packed = kind == MATMUL ? product->b_is_packed : filter->is_packed;
    if (is_packed || arrays[0].itemsize != sizeof(float) || !size || !size_of(&arrays[0]) ||
        !size_of(&arrays[1]))
        return false;
    if (kind == WEIGHT_GRADIENT) {
        const intptr_t channels = arrays[0].shape[3] / filter->groups;
        arrays[2] = (SotArray){
            .ndim = 4, .shape = {size / columns, filter->size[0], filter->size[1], channels}};
    }
    for (int axis = 0; kind == MATMUL && axis < arrays[1].ndim - 2; axis++)
        if (!arrays[1].strides[axis]) arrays[1].shape[axis] = 1; /* oneDNN broadcasts it */

    if (set_threads)
        set_threads(has_lost_workers ? 1 : call->pool->threads_for(INTPTR_MAX, INTPTR_MAX));
    Operand operands[3] = {{0}};
    Handle plan = NULL, stream = NULL;
    bool is_done = true;
    for (int i = 0; i < 3; i++) is_done &= lay_out(&operands[i], &arrays[i], i == 2);
    if (is_done)
        plan = kind == MATMUL ? plan_matmul(operands) : plan_convolution(operands, kind, filter);
    is_done = plan && !dnnl.stream_create(&stream, engine, IN_ORDER) && run(plan, stream, operands);

    const intptr_t rows = kind == MATMUL ? length(&product->a.rows) : size / columns;
    for (intptr_t batch = 0; is_done && batch * rows * columns < size; batch++)
        sot_finish(product, batch, (Matrix){(char *)(operands[2].data + batch * rows * columns),
                                            plain_axis(rows, columns * sizeof(float)),
                                            plain_axis(columns, sizeof(float))}, rows);
    for (Operand *x = operands; x < operands + 3; x++) {
        dnnl.memory_destroy(x->memory), dnnl.memory_destroy(x->in_its_layout);
        dnnl.memory_desc_destroy(x->layout), dnnl.memory_desc_destroy(x->any_layout);
        free(x->copy);
    }
    dnnl.primitive_desc_destroy(plan);
    dnnl.stream_destroy(stream);
    return is_done;
}
