/* Cuts a product into tasks, and a task into tiles.
 *
 * A result is the sum, in order, of its sums over blocks of the depth. Those blocks depend on the
 * depth alone, so nothing else that is decided here changes a bit. */
#include "product.h"

#include <stdatomic.h>
#include <string.h>

#include "../activations.h"
#include "scratch.h"

#define MOST_DEPTH 256
#define MOST_ROWS 288
#define MOST_PANELS 4
#define ROWS_IF_NOTHING_IS_PACKED 200
#define LEAST_ROWS 24
#define LEAST_DEEP_BLOCKS 8
#define MOST_DEEP_ROWS 256 /* of all the panels together */
#define SUMS_PER_THREAD (384 << 10)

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
    bool packs_a, prefetches_rows, is_large;
    bool interleaves; /* the matrices of the batch share cache lines, as narrow groups do */
    const Lines *lines;      /* or NULL if `b` is not worth prefetching */
    const Lines *block_of_a; /* or NULL unless `a` is transposed and worth it */
    char *block_sums;        /* if each task has one block of the depth, from `first_block` on */
    intptr_t first_block;
    atomic_bool lacks_memory;
} Job;

/* What one task computes at a time. */
typedef struct {
    intptr_t batch, first_row, rows, first_column, end_column, first_depth, end_depth;
} Part;

static Action action_for(const Step *step, const Lane *lane) {
    const bool is_row = !lane->row_stride, is_scalar = lane->is_scalar;
    switch (step->code) {
    case STEP_STORE: return DO_STORE;
    case STEP_ADD: return is_scalar ? DO_ADD_SCALAR : is_row ? DO_ADD_ROW : DO_ADD;
    case STEP_MULTIPLY:
        return is_scalar ? DO_MULTIPLY_SCALAR : is_row ? DO_MULTIPLY_ROW : DO_MULTIPLY;
    case STEP_SUBTRACT: return is_scalar ? DO_SUBTRACT_SCALAR : DO_SUBTRACT;
    case STEP_DIVIDE: return is_scalar ? DO_DIVIDE_SCALAR : DO_DIVIDE;
    case STEP_GRADIENT:
        if (is_scalar) return DO_GRADIENT_OF_SCALAR;
        return step->activation == SOT_RELU ? DO_RELU_GRADIENT : DO_GRADIENT;
    }
    if (step->activation == SOT_HARDSWISH) return DO_HARDSWISH;
    if (step->activation == SOT_RELU6) return DO_RELU6;
    return step->activation == SOT_RELU ? DO_RELU : DO_ACTIVATE;
}

void sot_read_epilogue(const SotCall *call, int first_option, Epilogue *epilogue) {
    const Step *steps = (const Step *)(call->options + first_option);
    epilogue->step_count = (call->option_count - first_option) / 3;
    epilogue->lane_count = call->array_count - 2;
    for (int i = 0; i < epilogue->lane_count; i++) {
        const SotArray *array = &call->arrays[2 + i];
        int axis = array->ndim - 2;
        while (axis > 0 && array->shape[axis] == 1) axis--;
        epilogue->lanes[i] = (Lane){array->data, axis < 0 ? 0 : array->strides[axis], axis < 0};
    }
    for (int i = 0; i < epilogue->step_count; i++) {
        const Action action = action_for(&steps[i], &epilogue->lanes[steps[i].lane]);
        epilogue->moves[i] = (Move){action, steps[i].lane, steps[i].activation};
    }
    epilogue->moves[epilogue->step_count - 1].action = DO_LAST_STORE;
}

int sot_product_threads(const SotCall *call, const Loops *loops, double terms, intptr_t parts) {
    const double work = terms * 4 * loops->itemsize / loops->vector_bytes;
    return call->pool->threads_for(work < 1e15 ? work : 1e15, parts);
}

static Part find_part(const Job *job, intptr_t index) {
    if (job->block_sums) {
        const intptr_t depth = (job->first_block + index) * job->depth_each;
        return (Part){0, 0, job->rows, 0, job->columns, depth,
                      least(depth + job->depth_each, job->depth)};
    }
    if (job->blocks == 1) return (Part){0, 0, job->rows, 0, job->columns, 0, job->depth};
    const intptr_t across = job->column_blocks, down = job->row_blocks;
    const intptr_t batches = job->blocks / (across * down);
    const intptr_t batch = job->interleaves ? index % batches : index / (across * down);
    const intptr_t block = job->interleaves ? index / batches : index % (across * down);
    /* Neighbouring tasks go to one thread, which so reads only its share of the larger operand. */
    const bool by_rows = job->rows >= job->columns;
    const intptr_t i = by_rows ? block / across : block % down;
    const intptr_t j = by_rows ? block % across : block / down;
    const intptr_t first_row = i * job->rows / down;
    return (Part){batch, first_row, (i + 1) * job->rows / down - first_row,
                  j * job->panels / across * job->panel_columns,
                  least((j + 1) * job->panels / across * job->panel_columns, job->columns),
                  0, job->depth};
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
    if (depth == part.end_depth) {
        if (index + 1 == job->blocks) return NULL;
        part = find_part(job, index + 1);
        column = part.first_column, depth = part.first_depth;
    }
    return sot_start_of(job->product, find_stretch(job, part, depth, column));
}

/* Copies the rows of one tile, for a few columns. A constant `item` makes it plain moves. */
static inline void pack_tile(char *to, Block from, const intptr_t item) {
    bool is_dense = from.row_count == MOST_TILE_ROWS;
    for (intptr_t i = 1; i < from.row_count; i++)
        is_dense &= from.rows[i] == from.rows[0] + i * item;
    for (intptr_t k = 0; k < from.column_count; k++, to += MOST_TILE_ROWS * item) {
        const char *column = from.data + from.columns[k];
        if (is_dense) memcpy(to, column + from.rows[0], MOST_TILE_ROWS * item);
        else
            for (intptr_t i = 0; i < from.row_count; i++)
                memcpy(to + i * item, column + from.rows[i], item);
    }
}

/* The columns of a transposed matrix are far apart, and would evict each other from the cache.
 * Packed, each tile's rows lie together, so that it reads no line that is not its own. */
static Block pack_a(const Loops *loops, Block a, Room *room) {
    enum { COLUMNS_AT_ONCE = 8 };
    const intptr_t item = loops->itemsize, step = MOST_TILE_ROWS * item;
    const intptr_t tile_stride = a.column_count * step;
    for (intptr_t k = 0; k < a.column_count; k += COLUMNS_AT_ONCE) {
        char *to = room->a + k * step;
        for (intptr_t i = 0; i < a.row_count; i += MOST_TILE_ROWS, to += tile_stride) {
            const Block part = {a.data, a.rows + i, a.columns + k,
                                least(MOST_TILE_ROWS, a.row_count - i),
                                least(COLUMNS_AT_ONCE, a.column_count - k)};
            if (item == sizeof(float)) pack_tile(to, part, sizeof(float));
            else pack_tile(to, part, sizeof(double));
        }
    }
    const Axis rows = {{1, MOST_ROWS, MOST_TILE_ROWS}, {0, tile_stride, item}};
    const Axis columns = plain_axis(a.column_count, step);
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

/* The first are the running total. */
static char *block_sums(const Job *job, intptr_t index) {
    return job->block_sums + index * job->panels * job->rows * PANEL;
}

static Ahead next_block_of_a(const Job *job, Block a, intptr_t depth) {
    intptr_t offset;
    if (!job->block_of_a || depth >= job->depth) return (Ahead){0};
    sot_list_offsets(&job->product->a.columns, depth, 1, &offset);
    return (Ahead){job->block_of_a, a.data + a.rows[0] + offset};
}

static void compute_part(const Job *job, intptr_t index, Room *room) {
    const Product *product = job->product;
    const Loops *loops = product->loops;
    const Part part = find_part(job, index);
    const Epilogue epilogue = epilogue_of(product, part.batch);
    sot_list_offsets(&product->a.rows, part.first_row, part.rows, room->rows);
    sot_list_offsets(&product->places, part.first_row, part.rows, room->places);
    const bool prefetches_rows = job->prefetches_rows && part.rows > 2 * MOST_TILE_ROWS;

    intptr_t depth = part.first_depth;
    do {
        Block a = {product->a.data + batch_offset(product, part.batch, 0), room->rows, room->depths,
                   part.rows, least(job->depth_each, job->depth - depth)};
        Ahead ahead[2] = {{0}, next_block_of_a(job, a, depth + a.column_count)};
        sot_list_offsets(&product->a.columns, depth, a.column_count, room->depths);
        if (job->packs_a) a = pack_a(loops, a, room);
        if (prefetches_rows) list_lines_of_a(product, a, room->lines_of_a);
        const bool is_last = depth + a.column_count == job->depth && !job->block_sums;
        char *sums = job->block_sums ? block_sums(job, index + 1) : room->sums;
        for (intptr_t j = part.first_column; j < part.end_column; j += job->panel_columns) {
            const Stretch stretch = find_stretch(job, part, depth, j);
            *ahead = (Ahead){job->lines, job->lines ? next_stretch(job, index, part, stretch) : 0};
            loops->multiply(&(Panel){a, sot_strips(product, stretch, room->b),
                                     stretch.columns * loops->itemsize, sums,
                                     depth > part.first_depth, job->is_large,
                                     is_last ? &epilogue : NULL, room->places, j * loops->itemsize,
                                     ahead, prefetches_rows ? room->lines_of_a : NULL});
            sums += part.rows * PANEL;
        }
    } while ((depth += job->depth_each) < part.end_depth);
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

static void prepare_to_prefetch_a(Job *job, intptr_t batches, Lines *lines) {
    const Matrix *a = &job->product->a;
    const intptr_t item = job->product->loops->itemsize, step = a->columns.strides[2];
    if (batches * job->rows * job->depth * item < 4 * BYTES_WORTH_PREFETCHING) return;
    if ((job->prefetches_rows = a->rows.strides[2] != item || step <= item)) return;
    lines->count = 0;
    const intptr_t bytes = parts_of(job->rows, job->row_blocks) * item;
    if (bytes + LINE > step) sot_add_lines(lines, 0, job->depth_each * step);
    else for (intptr_t k = 0; k < job->depth_each; k++) sot_add_lines(lines, k * step, bytes);
    job->block_of_a = lines;
}

/* A small result cannot be shared out, so its depth is, a round of blocks at a time. */
static SotStatus multiply_deep(Job *job, int threads) {
    const Product *product = job->product;
    const Loops *loops = product->loops;
    const intptr_t bytes = job->panels * job->rows * PANEL;
    const intptr_t all = parts_of(job->depth, job->depth_each);
    const intptr_t each = parts_of(all, parts_of(all, SUMS_PER_THREAD / bytes * threads));
    if (!(job->block_sums = sot_scratch(FOR_SUMS, (each + 1) * bytes))) return SOT_OUT_OF_MEMORY;
    for (; job->first_block < all; job->first_block += each) {
        job->blocks = least(each, all - job->first_block);
        job->tasks = least(job->blocks, 8 * threads);
        product->call->pool->parallel(run_task, job, job->tasks, threads);
        if (job->lacks_memory) return SOT_OUT_OF_MEMORY;
        const bool is_first = job->first_block == 0;
        if (is_first) memcpy(job->block_sums, block_sums(job, 1), bytes);
        for (intptr_t row = 0; row < job->panels * job->rows; row++)
            sot_add_parts(loops, job->block_sums + row * PANEL,
                          block_sums(job, 1 + is_first) + row * PANEL, job->blocks - is_first,
                          bytes,
                          least(PANEL, job->columns * loops->itemsize - row / job->rows * PANEL));
    }
    intptr_t places[MOST_DEEP_ROWS];
    sot_list_offsets(&product->places, 0, job->rows, places);
    for (intptr_t done = 0; done < job->columns * loops->itemsize; done += PANEL)
        loops->finish(&product->epilogue, job->block_sums + done * job->rows, places, job->rows,
                      done, least(PANEL, job->columns * loops->itemsize - done));
    return SOT_DONE;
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
    Lines lines, block_of_a;
    if (job.rows > MOST_TILE_ROWS &&
        batches * job.depth * job.columns * loops->itemsize >= BYTES_WORTH_PREFETCHING) {
        sot_list_lines(product, find_stretch(&job, (Part){.end_column = job.columns}, 0, 0),
                       &lines);
        job.lines = &lines;
    }
    job.interleaves = batches > 1 && product->batch_rank == 1 && job.rows > MOST_ROWS &&
                      product->batch_strides[0][0] <= 2 * LINE;
    job.is_large = batches * job.rows * job.columns * loops->itemsize >= BYTES_WORTH_PREFETCHING;

    /* A few rows take as long as a whole tile, for reading `b`. */
    const double terms =
        (double)batches * most(job.rows, 8) * job.panels * job.panel_columns * job.depth;
    const bool is_deep = batches == 1 && job.rows * job.panels <= MOST_DEEP_ROWS &&
                         job.panels <= MOST_PANELS && job.depth >= LEAST_DEEP_BLOCKS * MOST_DEPTH;
    const intptr_t parts =
        is_deep ? job.depth / MOST_DEPTH : batches * job.panels * parts_of(job.rows, LEAST_ROWS);
    const int threads = sot_product_threads(product->call, loops, terms, parts);
    if (threads > 1 && !is_deep) cut_for_threads(&job, batches, threads);
    prepare_to_prefetch_a(&job, batches, &block_of_a);
    if (threads > 1 && is_deep) return multiply_deep(&job, threads);
    job.blocks = batches * job.row_blocks * job.column_blocks;
    job.tasks = least(job.blocks, 64 * threads);
    product->call->pool->parallel(run_task, &job, job.tasks, threads);
    return job.lacks_memory ? SOT_OUT_OF_MEMORY : SOT_DONE;
}
