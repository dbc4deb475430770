#include "commands/mappings/lookup_questions.h"

#include "csv/cursor.h"

#include <inttypes.h>

struct batch_of_questions {
    VECTOR(struct slice) slices;
    struct arena text; /* which they borrow */
    struct cell_decoder decoder;
};

static bool fill_from_chunk(struct batch_of_questions *batch, const struct csv_chunk *chunk,
                            rekey_error *error) {
    vector_clear(&batch->slices);
    arena_free(&batch->text);
    const struct csv_row *row = csv_chunk_rows(chunk), *end = row + chunk->row_count;
    for (; row < end; row++) {
        struct slice text = csv_row_text(chunk, row);
        /* It would get one answer for several lines, and put all later answers out of step. */
        if (memchr(text.data, '\n', text.size) || memchr(text.data, '\r', text.size))
            return FAIL(error,
                        "stdin:%" PRIu64
                        ": a quote opens here and closes on a later line; give one ID a line",
                        csv_row_line(chunk, row));
        if (!row->text_after_quote && !cell_decode(&batch->decoder, text, &text, error))
            return false;
        vector_push(&batch->slices, arena_copy(&batch->text, text));
    }
    return true;
}

static bool hand_over(const struct batch_of_questions *batch, questions_taker *take, void *context,
                      rekey_error *error) {
    size_t count = vector_count(&batch->slices);
    return vector_check(&batch->slices, error) && arena_check(&batch->text, error) &&
           (!count || take(context, batch->slices.items, count, error));
}

static bool read_lines(const struct run *run, struct batch_of_questions *batch,
                       questions_taker *take, void *context, rekey_error *error) {
    const struct reader_options whole_lines = {.delimiter = '\x1f'}; /* which no ID holds */
    struct reader *reader = NULL;
    struct csv_chunk chunk = {0};
    bool ok = reader_open((struct location){LOCATION_STDIN, "-"}, &whole_lines, run->runtime,
                          &reader, error);
    if (ok)
        reader_rewind(reader, true);
    while (ok && !chunk.last)
        ok = reader_next(reader, SEQUENTIAL_CHUNK, &chunk, error) &&
             fill_from_chunk(batch, &chunk, error) && hand_over(batch, take, context, error);
    csv_chunk_free(&chunk);
    reader_close(reader);
    return ok;
}

bool questions_read(const struct run *run, struct words words, questions_taker *take, void *context,
                    rekey_error *error) {
    struct batch_of_questions batch = {0};
    for (size_t i = 0; i < words.count; i++)
        vector_push(&batch.slices, slice_of(words.items[i]));
    bool ok = words.count ? hand_over(&batch, take, context, error)
                          : read_lines(run, &batch, take, context, error);
    vector_free(&batch.slices);
    arena_free(&batch.text);
    cell_decoder_free(&batch.decoder);
    return ok;
}
