/* Cuts a product into tasks, and a task into tiles.
 *
 * A result is the sum, in order, of its sums over blocks of the depth. Those blocks depend on the
 * depth alone, so nothing else that is decided here changes a bit. */
#include "product.h"

#include <stdatomic.h>

#include "scratch.h"

#define MOST_DEPTH 256
#define MOST_ROWS 288
#define MOST_PANELS 4
#define ROWS_IF_NOTHING_IS_PACKED 200
#define LEAST_ROWS 24

typedef struct {
    _Alignas(64) char b[MOST_DEPTH * PANEL];
    char sums[MOST_PANELS * MOST_ROWS * PANEL];
    char a[MOST_ROWS * MOST_DEPTH * sizeof(double)];
    intptr_t rows[MOST_ROWS], places[MOST_ROWS], depths[MOST_DEPTH];
    intptr_t packed_rows[MOST_ROWS];
    int32_t lines_of_a[MOST_DEPTH / 2];
} Room;

typedef struct {
    const Product *product;
    intptr_t rows, columns, depth, depth_each, panel_columns, panels;
    intptr_t row_blocks, column_blocks, blocks;
    int tasks;
    bool packs_a, prefetches_a, is_large;
    const Lines *lines; /* or NULL if `b` is not worth prefetching */
    atomic_bool lacks_memory;
} Job;

/* What one task computes at a time. */
typedef struct {
    intptr_t batch, first_row, rows, first_column, end_column;
} Part;

void sot_read_epilogue(const SotCall *call, int first_option, Epilogue *epilogue) {
    epilogue->steps = (const Step *)(call->options + first_option);
    epilogue->step_count = (call->option_count - first_option) / 3;
    epilogue->lane_count = call->array_count - 2;
    for (int i = 0; i < epilogue->lane_count; i++) {
        const SotArray *array = &call->arrays[2 + i];
        int axis = array->ndim - 2;
        while (axis > 0 && array->shape[axis] == 1) axis--;
        epilogue->lanes[i] = (Lane){array->data, axis < 0 ? 0 : array->strides[axis], axis < 0};
    }
}

int sot_product_threads(const SotCall *call, const Loops *loops, double terms, intptr_t parts) {
    const double work = terms * 4 * loops->itemsize / loops->vector_bytes;
    return call->pool->threads_for(work < 1e15 ? work : 1e15, parts);
}

static Part find_part(const Job *job, intptr_t index) {
    if (job->blocks == 1) return (Part){0, 0, job->rows, 0, job->columns};
    const intptr_t across = job->column_blocks, down = job->row_blocks;
    const intptr_t batch = index / (across * down), block = index % (across * down);
    /* Neighbouring tasks go to one thread, which so reads only its share of the larger operand. */
    const bool by_rows = job->rows >= job->columns;
    const intptr_t i = by_rows ? block / across : block % down;
    const intptr_t j = by_rows ? block % across : block / down;
    const intptr_t first_row = i * job->rows / down;
    return (Part){batch, first_row, (i + 1) * job->rows / down - first_row,
                  j * job->panels / across * job->panel_columns,
                  least((j + 1) * job->panels / across * job->panel_columns, job->columns)};
}

static intptr_t batch_offset(const Product *product, intptr_t batch, int array) {
    intptr_t offset = 0;
    for (int axis = product->batch_rank - 1; batch; batch /= product->batch_shape[axis--])
        offset += batch % product->batch_shape[axis] * product->batch_strides[array][axis];
    return offset;
}

static Epilogue epilogue_of(const Product *product, intptr_t batch) {
    Epilogue epilogue = product->epilogue;
    for (int i = 0; batch && i < epilogue.lane_count; i++)
        epilogue.lanes[i].at += batch_offset(product, batch, 2 + i);
    return epilogue;
}

void sot_finish(const Product *product, intptr_t batch, Matrix sums, intptr_t rows) {
    enum { ROWS = 2 * MOST_TILE_ROWS };
    const Loops *loops = product->loops;
    const Epilogue epilogue = epilogue_of(product, batch);
    const intptr_t columns = length(&sums.columns), wide = PANEL / loops->itemsize;
    _Alignas(64) char tile[ROWS * PANEL];
    intptr_t places[ROWS];
    for (intptr_t row = 0; row < rows; row += ROWS)
        for (intptr_t column = 0; column < columns; column += wide) {
            const Stretch stretch = {sums.data, row, least(ROWS, rows - row), column,
                                     least(wide, columns - column)};
            sot_pack_stretch(loops, &sums, stretch, (Strips){tile, PANEL, STRIP}, true);
            for (int i = 0; i < ROWS; i++) places[i] = row + i;
            loops->finish(&epilogue, tile, places, stretch.rows, column * loops->itemsize,
                          stretch.columns * loops->itemsize);
        }
}

static Stretch find_stretch(const Job *job, Part part, intptr_t depth, intptr_t column) {
    return (Stretch){job->product->b.data + batch_offset(job->product, part.batch, 1), depth,
                     least(job->depth_each, job->depth - depth), column,
                     least(job->panel_columns, part.end_column - column)};
}

static const char *next_stretch(const Job *job, intptr_t index, Part part, Stretch now) {
    intptr_t depth = now.first_row, column = now.first_column + now.columns;
    if (column == part.end_column) column = part.first_column, depth += now.rows;
    if (depth == job->depth) {
        if (index + 1 == job->blocks) return NULL;
        part = find_part(job, index + 1);
        column = part.first_column, depth = 0;
    }
    return sot_start_of(job->product, find_stretch(job, part, depth, column));
}

/* The columns of a transposed matrix are far apart, and would evict each other from the cache. */
static Block pack_a(const Loops *loops, Block a, Room *room) {
    const intptr_t strip_stride = a.column_count * STRIP, per_strip = STRIP / loops->itemsize;
    const Block transposed = {a.data, a.columns, a.rows, a.column_count, a.row_count};
    loops->pack(&transposed, (Strips){room->a, STRIP, strip_stride}, false);
    const Axis rows = {{1, MOST_ROWS, per_strip}, {0, strip_stride, loops->itemsize}};
    const Axis columns = plain_axis(a.column_count, STRIP);
    sot_list_offsets(&rows, 0, a.row_count, room->packed_rows);
    sot_list_offsets(&columns, 0, a.column_count, room->depths);
    return (Block){room->a, room->packed_rows, room->depths, a.row_count, a.column_count};
}

/* Several rows are read at once, in a way that the processor's own prefetching cannot follow. */
static void list_lines_of_a(const Product *product, Block a, int32_t *lines) {
    const Axis *depth = &product->a.columns;
    const bool is_plain = depth->strides[2] == product->loops->itemsize;
    const intptr_t taps = is_plain ? 1 : depth->sizes[1] * depth->sizes[2];
    intptr_t count = 0;
    for (intptr_t k = 0; k < a.column_count; k += taps * LINE / product->loops->itemsize)
        for (intptr_t tap = k; tap < least(k + taps, a.column_count); tap++)
            for (int i = 0; i < MOST_TILE_ROWS && count < MOST_DEPTH / 2; i++)
                lines[count++] = a.rows[i] - a.rows[0] + a.columns[tap] - a.columns[0];
    while (count < MOST_DEPTH / 2) lines[count++] = 0;
}

static void compute_part(const Job *job, intptr_t index, Room *room) {
    const Product *product = job->product;
    const Loops *loops = product->loops;
    const Part part = find_part(job, index);
    const Epilogue epilogue = epilogue_of(product, part.batch);
    sot_list_offsets(&product->a.rows, part.first_row, part.rows, room->rows);
    sot_list_offsets(&product->places, part.first_row, part.rows, room->places);

    intptr_t depth = 0;
    do {
        Block a = {product->a.data + batch_offset(product, part.batch, 0), room->rows, room->depths,
                   part.rows, least(job->depth_each, job->depth - depth)};
        sot_list_offsets(&product->a.columns, depth, a.column_count, room->depths);
        if (job->packs_a) a = pack_a(loops, a, room);
        const bool prefetches_a = job->prefetches_a && part.rows > 2 * MOST_TILE_ROWS;
        if (prefetches_a) list_lines_of_a(product, a, room->lines_of_a);
        const bool is_last = depth + a.column_count == job->depth;
        char *sums = room->sums;
        for (intptr_t j = part.first_column; j < part.end_column; j += job->panel_columns) {
            const Stretch stretch = find_stretch(job, part, depth, j);
            Ahead ahead = {job->lines, job->lines ? next_stretch(job, index, part, stretch) : NULL};
            loops->multiply(&(Panel){a, sot_strips(product, stretch, room->b),
                                     stretch.columns * loops->itemsize, sums, depth > 0,
                                     job->is_large, is_last ? &epilogue : NULL, room->places,
                                     j * loops->itemsize, &ahead,
                                     prefetches_a ? room->lines_of_a : NULL});
            sums += part.rows * PANEL;
        }
    } while ((depth += job->depth_each) < job->depth);
}

static void run_task(void *context, int task, int thread) {
    Job *job = context;
    Room *room = sot_scratch(FOR_TASK, sizeof *room);
    if (!room) job->lacks_memory = true;
    else if (job->tasks == job->blocks) compute_part(job, task, room);
    else
        for (intptr_t index = job->blocks * task / job->tasks;
             index < job->blocks * (task + 1) / job->tasks; index++)
            compute_part(job, index, room);
}

/* Each block of rows packs `b` anew, and each block of columns `a`, so those are kept large. */
static void cut_for_threads(Job *job, intptr_t batches, int threads) {
    const bool packs_b = sot_needs_packing(job->product);
    if (!packs_b) job->row_blocks = parts_of(job->rows, ROWS_IF_NOTHING_IS_PACKED);
    const int wanted = threads * (packs_b && job->packs_a ? 1 : packs_b ? 2 : 8);
    for (intptr_t blocks;
         (blocks = batches * job->row_blocks * job->column_blocks) < 16 * threads;) {
        if (blocks >= wanted && blocks % threads == 0) break;
        const intptr_t rows = job->rows / job->row_blocks,
                       panels = job->panels / job->column_blocks;
        if (panels > 1 && (!job->packs_a || panels * job->panel_columns >= rows))
            do job->column_blocks++;
            while (job->panels % job->column_blocks && job->panels < 16);
        else if (rows >= (blocks < 2 * threads ? 2 : 4) * LEAST_ROWS) job->row_blocks++;
        else break;
    }
}

SotStatus sot_multiply(const Product *product) {
    const Loops *loops = product->loops;
    const Matrix *a = &product->a;
    Job job = {product, length(&a->rows), length(&product->b.columns), length(&a->columns)};
    intptr_t batches = 1;
    for (int axis = 0; axis < product->batch_rank; axis++) batches *= product->batch_shape[axis];
    if (!batches || !job.rows || !job.columns) return SOT_DONE;

    job.depth_each = MOST_DEPTH;
    if (job.depth > MOST_DEPTH)
        job.depth_each = round_up(parts_of(job.depth, parts_of(job.depth, MOST_DEPTH)), 16);
    job.panel_columns = PANEL / loops->itemsize;
    job.panels = parts_of(job.columns * loops->itemsize, PANEL);
    job.row_blocks = parts_of(job.rows, MOST_ROWS);
    job.packs_a = a->rows.strides[2] == loops->itemsize && a->columns.strides[2] > PANEL;
    job.column_blocks = job.packs_a ? parts_of(job.panels, MOST_PANELS) : job.panels;
    Lines lines;
    if (job.rows > MOST_TILE_ROWS &&
        batches * job.depth * job.columns * loops->itemsize >= BYTES_WORTH_PREFETCHING) {
        sot_list_lines(product, find_stretch(&job, (Part){.end_column = job.columns}, 0, 0),
                       &lines);
        job.lines = &lines;
    }
    const intptr_t bytes_of_a = batches * job.rows * job.depth * loops->itemsize;
    job.prefetches_a = !job.packs_a && bytes_of_a >= 4 * BYTES_WORTH_PREFETCHING;
    job.is_large = batches * job.rows * job.columns * loops->itemsize >= BYTES_WORTH_PREFETCHING;

    /* A few rows take as long as a whole tile, for reading `b`. */
    const double terms =
        (double)batches * most(job.rows, 8) * job.panels * job.panel_columns * job.depth;
    const int threads = sot_product_threads(product->call, loops, terms,
                                            batches * job.panels * parts_of(job.rows, LEAST_ROWS));
    if (threads > 1) cut_for_threads(&job, batches, threads);
    job.blocks = batches * job.row_blocks * job.column_blocks;
    job.tasks = least(job.blocks, 64 * threads);
    product->call->pool->parallel(run_task, &job, job.tasks, threads);
    return job.lacks_memory ? SOT_OUT_OF_MEMORY : SOT_DONE;
}
