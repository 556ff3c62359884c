/* Finding, prefetching and packing the parts of a matrix. */
#include "product.h"

#define FEW_ROWS 12

Axis sot_axis(intptr_t outer, intptr_t outer_stride, intptr_t middle, intptr_t middle_stride,
              intptr_t inner, intptr_t inner_stride) {
    const intptr_t sizes[] = {outer, middle}, strides[] = {outer_stride, middle_stride};
    Axis axis = plain_axis(inner, inner_stride);
    for (int from = 1, to = 2; from >= 0; from--) {
        if (sizes[from] == 1) continue;
        if (axis.sizes[to] == 1) axis.strides[to] = strides[from];
        else if (strides[from] != axis.sizes[to] * axis.strides[to])
            axis.strides[--to] = strides[from];
        axis.sizes[to] *= sizes[from];
    }
    return axis;
}

static bool is_plain(const Axis *axis) { return axis->sizes[0] * axis->sizes[1] == 1; }

void sot_list_offsets(const Axis *axis, intptr_t first, intptr_t count, intptr_t *offsets) {
    const intptr_t *sizes = axis->sizes, *strides = axis->strides, step = strides[2];
    intptr_t outer = 0, middle = 0;
    if (count && first >= sizes[2]) {
        outer = first / sizes[2] / sizes[1], middle = first / sizes[2] % sizes[1];
        first %= sizes[2];
    }
    while (count) {
        const intptr_t run = least(count, sizes[2] - first);
        intptr_t offset = outer * strides[0] + middle * strides[1] + first * step;
        for (intptr_t i = 0; i < run; i++, offset += step) offsets[i] = offset;
        offsets += run, count -= run, first = 0;
        if (++middle == sizes[1]) middle = 0, outer++;
    }
}

Matrix sot_packed_matrix(const char *data, intptr_t rows, intptr_t columns, int itemsize) {
    return (Matrix){data, plain_axis(rows, STRIP), plain_axis(columns, rows * itemsize)};
}

/* The stretch where it lies, if a tile can read it there. */
static Strips in_place(const Product *product, Stretch stretch) {
    const Matrix *b = &product->b;
    const intptr_t row_stride = b->rows.strides[2], column_stride = b->columns.strides[2];
    const char *start =
        stretch.data + stretch.first_row * row_stride + stretch.first_column * column_stride;
    return (Strips){(char *)start, row_stride,
                    product->b_is_packed ? length(&b->rows) * STRIP : STRIP};
}

bool sot_needs_packing(const Product *product) {
    const Matrix *b = &product->b;
    if (product->b_is_packed) return false;
    if (!is_plain(&b->rows) || !is_plain(&b->columns)) return true;
    if (b->columns.strides[2] != product->loops->itemsize || product->is_winograd) return true;
    const bool is_aligned = ((uintptr_t)b->data | b->rows.strides[2]) % LINE == 0;
    return length(&product->a.rows) > FEW_ROWS && !(is_aligned && b->rows.strides[2] <= PANEL);
}

static Block list_block(const Matrix *b, Stretch stretch, intptr_t *rows, intptr_t *columns) {
    sot_list_offsets(&b->rows, stretch.first_row, stretch.rows, rows);
    sot_list_offsets(&b->columns, stretch.first_column, stretch.columns, columns);
    return (Block){stretch.data, rows, columns, stretch.rows, stretch.columns};
}

void sot_pack_stretch(const Loops *loops, const Matrix *b, Stretch stretch, Strips to, bool fills) {
    intptr_t rows[MOST_PACKED_ROWS], columns[PANEL / sizeof(float)];
    const Block block = list_block(b, stretch, rows, columns);
    loops->pack(&block, to, fills);
}

Strips sot_strips(const Product *product, Stretch stretch, char *room) {
    const Loops *loops = product->loops;
    const bool is_ragged = stretch.columns * loops->itemsize & (loops->vector_bytes - 1);
    if (product->b_is_packed || !(is_ragged || sot_needs_packing(product)))
        return in_place(product, stretch);
    const Strips strips = {room, STRIP, stretch.rows * STRIP};
    sot_pack_stretch(loops, &product->b, stretch, strips, true);
    return strips;
}

const char *sot_start_of(const Product *product, Stretch stretch) {
    intptr_t row, column;
    sot_list_offsets(&product->b.rows, stretch.first_row, 1, &row);
    sot_list_offsets(&product->b.columns, stretch.first_column, 1, &column);
    return stretch.data + row + column;
}

void sot_add_lines(Lines *lines, intptr_t start, intptr_t bytes) {
    const intptr_t count = least(parts_of(bytes, LINE), MOST_LINES - lines->count);
    for (intptr_t i = 0; i < count; i++) lines->offsets[lines->count + i] = start + i * LINE;
    lines->count += count;
}

/* The span of a row, or -1 if its elements do not share cache lines. */
static intptr_t row_span(Block block) {
    const intptr_t span = block.columns[block.column_count - 1];
    return span >= 0 && span <= block.column_count * LINE ? span + 1 : -1;
}

void sot_list_lines(const Product *product, Stretch stretch, Lines *lines) {
    lines->count = 0;
    if (product->b_is_packed) {
        for (intptr_t i = 0; i * STRIP < stretch.columns * product->loops->itemsize; i++)
            sot_add_lines(lines, i * in_place(product, stretch).strip_stride,
                          stretch.rows * STRIP);
        return;
    }
    intptr_t rows[MOST_PACKED_ROWS], columns[PANEL / sizeof(float)];
    Block block = list_block(&product->b, stretch, rows, columns);
    if (row_span(block) < 0) block = (Block){NULL, columns, rows, stretch.columns, stretch.rows};
    const intptr_t span = row_span(block), skipped = (uintptr_t)stretch.data % LINE;
    for (intptr_t i = 0, last = 0; span > 0 && i < block.row_count; i++)
        if (!i || (size_t)(block.rows[i] - last) >= LINE)
            sot_add_lines(lines, last = block.rows[i], skipped + span);
}

typedef struct {
    const Loops *loops;
    Matrix from;
    Strips to;
    intptr_t count, from_stride, to_stride, rows_each;
    bool fills;
    int tasks;
} Copy;

static void copy_share(void *context, int task, int thread) {
    const Copy *copy = context;
    const intptr_t rows = length(&copy->from.rows), columns = length(&copy->from.columns);
    const intptr_t wide = PANEL / copy->loops->itemsize, panels = parts_of(columns, wide);
    const intptr_t blocks = parts_of(rows, copy->rows_each), all = copy->count * blocks * panels;
    for (intptr_t i = all * task / copy->tasks; i < all * (task + 1) / copy->tasks; i++) {
        const intptr_t panel = i % panels, row = i / panels % blocks * copy->rows_each;
        const intptr_t matrix = i / panels / blocks;
        Strips to = copy->to;
        to.data += matrix * copy->to_stride + row * to.row_stride;
        to.data += panel * (PANEL / STRIP) * to.strip_stride;
        const Stretch stretch = {copy->from.data + matrix * copy->from_stride, row,
                                 least(copy->rows_each, rows - row), panel * wide,
                                 least(wide, columns - panel * wide)};
        sot_pack_stretch(copy->loops, &copy->from, stretch, to, copy->fills);
    }
}

void sot_copy_matrices(const SotCall *call, intptr_t count, Matrix from, intptr_t from_stride,
                       Strips to, intptr_t to_stride, bool fills) {
    const int threads = call->pool->threads_for(
        count * length(&from.rows) * length(&from.columns) * 4, INT32_MAX);
    Copy copy = {sot_dense_loops(call), from, to, count, from_stride, to_stride, 256, fills,
                 threads > 1 ? 4 * threads : 1};
    call->pool->parallel(copy_share, &copy, copy.tasks, threads);
}

void sot_add_parts(const Loops *loops, char *restrict sums, const char *restrict parts,
                   intptr_t count, intptr_t stride, intptr_t bytes) {
    for (; count; count--, parts += stride)
        if (loops->itemsize == sizeof(float))
            for (intptr_t i = 0; i < bytes / 4; i++) ((float *)sums)[i] += ((float *)parts)[i];
        else
            for (intptr_t i = 0; i < bytes / 8; i++) ((double *)sums)[i] += ((double *)parts)[i];
}
