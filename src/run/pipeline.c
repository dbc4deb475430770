/* Every worker does the same: it reads a chunk, and carries it through all the stages itself.
 *
 *     read -> inspect -> admit -> transform -> emit
 *     in turn            in turn               in turn
 *
 * Chunks are numbered as they are read, and a stage that needs order waits for its chunk's number
 * to come up. So there is one reader at a time, which finds the true row boundaries, and one writer
 * at a time; but there are no queues, and a chunk stays in the cache of the core that read it.
 * Memory is one chunk for each worker.
 *
 * A failure cancels its own chunk and all later ones. Earlier ones finish, so that the result does
 * not depend on the number of threads. */
#include "run/pipeline.h"

#include "base/threads.h"

#include <stdlib.h>

enum {
    SPARE_WORKERS = 2, /* since at most times some are waiting for their turn or the store */
    WORKERS_MAX = 64   /* far more than any disk can feed */
};

#define CHUNK_BYTES_MAX (512 * KIB)
#define CHUNK_CELLS_MAX (32 * KIB)
#define LONE_CHUNK_CELLS (4 * KIB) /* with no pool, when many files may be under way */
#define READ_AHEAD_MAX (2 * CHUNK_BYTES_MAX)
/* Shared out among the workers. */
#define ALL_BYTES (4 * MIB)
#define ALL_CELLS (96 * KIB)
#define ALL_OVERSIZE_BYTES (12 * MIB) /* in chunks that a long row has stretched */

enum turn {
    TURN_READ,
    TURN_ADMIT,
    TURN_EMIT,
    TURN_COUNT
};

struct pipeline {
    const struct runtime *runtime;
    struct reader *reader;
    const struct pipeline_stages *stages;
    void *context;
    struct chunk_size chunk_size;
    size_t oversize;       /* a chunk above this gives its memory back */
    uint64_t bytes_passed; /* of the input, and shared out among the chunks that were read */

    struct monitor monitor; /* guards the rest */
    uint64_t next_number;
    uint64_t turns[TURN_COUNT];
    uint64_t end; /* no chunk from this number on goes any further */
    size_t oversize_bytes;
    rekey_error failure;
};

struct worker {
    struct pipeline *pipeline;
    uint64_t number;
    struct csv_chunk chunk;
    struct progress_piece piece;
    void *scratch;
};

static bool wait_for_turn(struct worker *worker, enum turn turn) {
    struct pipeline *pipeline = worker->pipeline;
    monitor_lock(&pipeline->monitor);
    if (turn == TURN_READ)
        worker->number = pipeline->next_number++;
    while (worker->number < pipeline->end &&
           (pipeline->turns[turn] != worker->number ||
            (turn == TURN_READ && pipeline->oversize_bytes > ALL_OVERSIZE_BYTES)))
        monitor_wait(&pipeline->monitor);
    bool going = worker->number < pipeline->end;
    monitor_unlock(&pipeline->monitor);
    return going;
}

static size_t oversize_bytes(const struct worker *worker) {
    return worker->chunk.bytes.size > worker->pipeline->oversize ? worker->chunk.bytes.size : 0;
}

static void pass_turn(struct worker *worker, enum turn turn) {
    struct pipeline *pipeline = worker->pipeline;
    monitor_lock(&pipeline->monitor);
    pipeline->turns[turn]++;
    if (turn == TURN_READ && worker->chunk.last && worker->number < pipeline->end)
        pipeline->end = worker->number + 1;
    if (turn == TURN_READ)
        pipeline->oversize_bytes += oversize_bytes(worker);
    if (turn == TURN_EMIT)
        pipeline->oversize_bytes -= oversize_bytes(worker);
    monitor_wake_all(&pipeline->monitor);
    monitor_unlock(&pipeline->monitor);
}

static bool fail_chunk(struct worker *worker, const rekey_error *error) {
    struct pipeline *pipeline = worker->pipeline;
    monitor_lock(&pipeline->monitor);
    if (worker->number < pipeline->end) {
        pipeline->end = worker->number;
        pipeline->failure = *error;
    }
    reader_input(pipeline->reader)->abandoned = true;
    monitor_wake_all(&pipeline->monitor);
    monitor_unlock(&pipeline->monitor);
    return false;
}

/* The reader may be some chunks ahead, and a chunk of an archive stands for fewer bytes. */
static void size_piece(struct worker *worker) {
    struct pipeline *pipeline = worker->pipeline;
    const struct csv_chunk *chunk = &worker->chunk;
    uint64_t ahead = reader_input(pipeline->reader)->position - pipeline->bytes_passed;
    uint64_t bytes =
        chunk->last || ahead > READ_AHEAD_MAX ? ahead : size_min(ahead, chunk->bytes.size);
    pipeline->bytes_passed += bytes;
    struct progress *progress = pipeline->runtime->progress;
    worker->piece =
        (struct progress_piece){progress, &progress->bytes_done, bytes, .rows = chunk->row_count};
}

static bool read_chunk(struct worker *worker) {
    struct pipeline *pipeline = worker->pipeline;
    if (!wait_for_turn(worker, TURN_READ))
        return false;
    rekey_error error;
    if (!reader_next(pipeline->reader, pipeline->chunk_size, &worker->chunk, &error))
        return fail_chunk(worker, &error);
    size_piece(worker);
    pass_turn(worker, TURN_READ);
    return true;
}

static bool apply(struct worker *worker, pipeline_stage *stage) {
    struct pipeline *pipeline = worker->pipeline;
    rekey_error error;
    return (stop_check(pipeline->runtime->stop, &error) &&
            (!stage || stage(pipeline->context, worker->scratch, &worker->chunk, &error))) ||
           fail_chunk(worker, &error);
}

/* This is the stage that may wait long for a store. */
static bool transform(struct worker *worker) {
    const struct pipeline_stages *stages = worker->pipeline->stages;
    progress_work_on(stages->is_rehearsal ? NULL : &worker->piece);
    bool ok = apply(worker, stages->transform);
    progress_work_on(NULL);
    return ok;
}

static bool apply_in_turn(struct worker *worker, enum turn turn, pipeline_stage *stage) {
    if (!wait_for_turn(worker, turn) || !apply(worker, stage))
        return false;
    if (turn == TURN_EMIT && !worker->pipeline->stages->is_rehearsal)
        progress_finish_piece(&worker->piece);
    pass_turn(worker, turn);
    return true;
}

static void give_memory_back(struct worker *worker) {
    const struct pipeline_stages *stages = worker->pipeline->stages;
    csv_chunk_free(&worker->chunk);
    stages->free_scratch(worker->scratch);
    memset(worker->scratch, 0, stages->scratch_size);
}

static void *work(void *context) {
    struct pipeline *pipeline = context;
    const struct pipeline_stages *stages = pipeline->stages;
    struct worker worker = {.pipeline = pipeline, .scratch = calloc(1, stages->scratch_size)};
    if (!worker.scratch)
        return NULL;
    while (read_chunk(&worker) && apply(&worker, stages->inspect) &&
           apply_in_turn(&worker, TURN_ADMIT, stages->admit) && transform(&worker) &&
           apply_in_turn(&worker, TURN_EMIT, stages->emit)) {
        if (stages->after_emit)
            stages->after_emit(worker.scratch);
        if (oversize_bytes(&worker))
            give_memory_back(&worker);
    }
    give_memory_back(&worker);
    free(worker.scratch);
    return NULL;
}

bool pipeline_run(struct pool pool, struct reader *reader, const struct pipeline_stages *stages,
                  void *context, rekey_error *error) {
    size_t workers = pool.threads ? size_min((size_t)pool.threads + SPARE_WORKERS, WORKERS_MAX) : 1;
    size_t bytes = pool.chunk_bytes;
    size_t cells = pool.threads ? size_min(CHUNK_CELLS_MAX, ALL_CELLS / workers) : LONE_CHUNK_CELLS;
    struct pipeline pipeline = {
        .runtime = pool.runtime,
        .reader = reader,
        .stages = stages,
        .context = context,
        .chunk_size = {bytes ? bytes : size_min(CHUNK_BYTES_MAX, ALL_BYTES / workers),
                       size_max(cells / stages->cells_per_row, 1)},
        .oversize = ALL_OVERSIZE_BYTES / workers,
        .monitor = MONITOR_INIT,
        .end = UINT64_MAX};
    reader_rewind(reader, !stages->is_rehearsal);
    threads_share(workers, work, &pipeline);
    return error_check_kept(&pipeline.failure, error) &&
           (pipeline.turns[TURN_EMIT] == pipeline.end || FAIL_MEMORY(error));
}
