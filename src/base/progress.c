#include "base/progress.h"

/* The thread's own, so that the layers between a chunk and its requests need not pass it on. */
static _Thread_local struct progress_piece *current;

void progress_work_on(struct progress_piece *piece) {
    current = piece;
}

static void count_up_to(struct progress_piece *piece, uint64_t size, uint64_t rows) {
    if (size > piece->size_counted) {
        *piece->done += size - piece->size_counted;
        piece->size_counted = size;
    }
    if (rows > piece->rows_counted) {
        piece->progress->rows += rows - piece->rows_counted;
        piece->rows_counted = rows;
    }
}

void progress_reach(size_t done, size_t total) {
    if (current && total)
        count_up_to(current, current->size * done / total, current->rows * done / total);
}

void progress_finish_piece(struct progress_piece *piece) {
    count_up_to(piece, piece->size, piece->rows);
}
