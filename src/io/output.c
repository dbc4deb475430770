#include "io/output.h"

#include "io/stream.h"

#include <stdlib.h>
#include <unistd.h>

struct output {
    struct stream *stream; /* or else a draft */
    const struct storage_writing *writing;
    void *draft;
    struct barrier barrier;
    const struct stop *stop;

    const struct codec *codec; /* or NULL */
    struct packing packing;
    struct buffer framing;
    uint64_t size;
    struct checksum checksum;
};

static bool is_standard_output(const struct stat *status) {
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && same_file(status, &standard);
}

static bool open_destination(struct output *output, struct location location, mode_t mode,
                             const struct runtime *runtime, rekey_error *error) {
    struct stat status;
    bool exists = location.type == LOCATION_PATH && stat(location.text, &status) == 0;
    if (location.type == LOCATION_STDOUT || (exists && is_standard_output(&status)))
        return stream_open(NULL, output->barrier, output->stop, &output->stream, error);
    if (exists && !S_ISREG(status.st_mode))
        return stream_open(location.text, output->barrier, output->stop, &output->stream, error);
    return output->writing->open(location, mode, runtime, &output->draft, error);
}

bool output_open(struct location location, struct output_options options,
                 const struct runtime *runtime, struct output **opened, rekey_error *error) {
    const struct codec *codec = format_codec(location.text);
    if (codec && !codec->frame)
        return format_check_output_name(location.text, error);
    struct output *output = malloc(sizeof *output);
    if (!output)
        return FAIL_MEMORY(error);
    *output = (struct output){.writing = storage_of(location)->writing,
                              .barrier = options.barrier,
                              .stop = runtime->stop,
                              .codec = codec};
    if (!open_destination(output, location, options.mode, runtime, error) ||
        (options.checksum && !checksum_start(&output->checksum, error))) {
        output_close(output);
        return false;
    }
    *opened = output;
    return true;
}

bool output_pack(const struct output *output, struct output_block *block, rekey_error *error) {
    return buffer_check(&block->plain, error) &&
           (!output->codec || !output->codec->pack || output->codec->pack(block, error));
}

static bool put(struct output *output, const struct buffer *buffer, struct bulk_copy *later,
                rekey_error *error) {
    struct slice bytes = buffer_slice(buffer);
    output->size += bytes.size;
    checksum_add(&output->checksum, bytes);
    return output->stream ? stream_write(output->stream, bytes, error)
                          : output->writing->write(output->draft, bytes, later, error);
}

static bool put_framing(struct output *output, const struct output_block *block,
                        rekey_error *error) {
    if (!output->codec)
        return true;
    buffer_clear(&output->framing);
    return output->codec->frame(&output->packing, block, &output->framing, error) &&
           put(output, &output->framing, NULL, error);
}

bool output_place(struct output *output, struct output_block *block, rekey_error *error) {
    return put_framing(output, block, error) &&
           put(output, output->codec ? &block->packed : &block->plain, &block->copy, error);
}

void output_release(struct output_block *block) {
    bulk_copy_finish(&block->copy);
    buffer_clear(&block->plain);
}

bool output_write(struct output *output, struct output_block *block, rekey_error *error) {
    bool ok = output_pack(output, block, error) && output_place(output, block, error);
    output_release(block);
    return ok;
}

/* Many outputs may wait for the barrier at once. */
static void end_packing(struct output *output) {
    if (output->codec && output->codec->free_packing)
        output->codec->free_packing(&output->packing);
    output->codec = NULL;
    buffer_free(&output->framing);
}

bool output_publish(struct output *output, rekey_error *error) {
    if (!put_framing(output, NULL, error))
        return false;
    end_packing(output);
    if (output->stream)
        return stream_flush(output->stream, error);
    return output->writing->flush(output->draft, error) && barrier_pass(output->barrier, error) &&
           stop_check(output->stop, error) && output->writing->publish(output->draft, error);
}

uint64_t output_size(const struct output *output) {
    return output->size;
}

struct checksum_text output_checksum(struct output *output) {
    return checksum_finish(&output->checksum);
}

void output_close(struct output *output) {
    if (!output)
        return;
    stream_close(output->stream);
    if (output->draft)
        output->writing->close(output->draft);
    end_packing(output);
    checksum_finish(&output->checksum);
    free(output);
}

void output_block_free(struct output_block *block) {
    buffer_free(&block->plain);
    buffer_free(&block->packed);
}

bool output_save(struct location location, struct slice bytes, const struct runtime *runtime,
                 rekey_error *error) {
    return storage_of(location)->save(location, bytes, runtime, error);
}
