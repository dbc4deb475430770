#include "commands/mappings/lookup_questions.h"

#include "csv/cursor.h"

#include <inttypes.h>

struct batch_of_questions {
    struct buffer slices;
    struct buffer text; /* which they borrow */
    struct cell_decoder decoder;
};

static bool fill_from_chunk(struct batch_of_questions *batch, const struct csv_chunk *chunk,
                            rekey_error *error) {
    buffer_clear(&batch->slices);
    buffer_clear(&batch->text);
    /* Room for all at once, so that earlier questions never move. */
    if (!buffer_reserve(&batch->text, chunk->bytes.size))
        return FAIL_MEMORY(error);
    const struct csv_row *row = csv_chunk_rows(chunk), *end = row + chunk->row_count;
    for (; row < end; row++) {
        struct slice text = csv_row_text(chunk, row);
        /* It would get one answer for several lines, and put all later answers out of step. */
        if (memchr(text.data, '\n', text.size) || memchr(text.data, '\r', text.size))
            return FAIL(error,
                        "stdin:%" PRIu64
                        ": a quote opens here and closes on a later line; give one ID a line",
                        chunk->first_line + row->line);
        if (!row->text_after_quote && !cell_decode(&batch->decoder, text, &text, error))
            return false;
        struct slice kept = {batch->text.data + batch->text.size, text.size};
        buffer_append_slice(&batch->text, text);
        buffer_append(&batch->slices, &kept, sizeof kept);
    }
    return true;
}

static bool hand_over(const struct batch_of_questions *batch, questions_taker *take, void *context,
                      rekey_error *error) {
    return buffer_check(&batch->slices, error) &&
           (!batch->slices.size || take(context, (const struct slice *)batch->slices.data,
                                        batch->slices.size / sizeof(struct slice), error));
}

static bool read_lines(const struct run *run, struct batch_of_questions *batch,
                       questions_taker *take, void *context, rekey_error *error) {
    const char no_delimiter = '\x1f'; /* a control character, so no ID holds it */
    struct reader reader;
    struct csv_chunk chunk = {0};
    bool ok = reader_open(&reader, "-", NULL, run->runtime->work_dir, run->runtime->stop, error);
    if (ok)
        chunker_rewind(&reader.chunker, no_delimiter, true);
    while (ok && !chunk.last)
        ok = reader_next(&reader, SEQUENTIAL_CHUNK, &chunk, error) &&
             fill_from_chunk(batch, &chunk, error) && hand_over(batch, take, context, error);
    csv_chunk_free(&chunk);
    reader_close(&reader);
    return ok;
}

bool questions_read(const struct run *run, struct words words, questions_taker *take, void *context,
                    rekey_error *error) {
    struct batch_of_questions batch = {0};
    for (size_t i = 0; i < words.count; i++) {
        struct slice word = slice_of(words.items[i]);
        buffer_append(&batch.slices, &word, sizeof word);
    }
    bool ok = words.count ? hand_over(&batch, take, context, error)
                          : read_lines(run, &batch, take, context, error);
    buffer_free(&batch.slices);
    buffer_free(&batch.text);
    cell_decoder_free(&batch.decoder);
    return ok;
}
