#include "io/output.h"

#include "io/atomic_file.h"

#include <endian.h>
#include <stdlib.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

struct output {
    struct stream *stream; /* or else a file */
    struct atomic_file file;
    struct barrier barrier;
    const struct stop *stop;

    /* Blocks are deflated apart and joined into one gzip member, since some readers stop after the
     * first member. */
    bool gzip;
    bool started;
    uint32_t checksum, plain_size;
};

static bool is_standard_output(const struct stat *status) {
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && same_file(status, &standard);
}

static bool open_destination(struct output *output, const char *path, mode_t mode,
                             rekey_error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (strcmp(path, "-") == 0 || (exists && is_standard_output(&status)))
        return stream_open(NULL, output->barrier, output->stop, &output->stream, error);
    if (exists && !S_ISREG(status.st_mode))
        return stream_open(path, output->barrier, output->stop, &output->stream, error);
    return atomic_file_open(&output->file, path, mode, 0, error);
}

bool output_open(const char *path, mode_t mode, struct barrier barrier, const struct stop *stop,
                 struct output **opened, rekey_error *error) {
    struct output *output = malloc(sizeof *output);
    if (!output)
        return FAIL_MEMORY(error);
    *output = (struct output){
        .file.descriptor = -1, .barrier = barrier, .stop = stop, .gzip = path_is_gzip(path)};
    if (!open_destination(output, path, mode, error)) {
        free(output);
        return false;
    }
    *opened = output;
    return true;
}

bool output_pack(const struct output *output, struct output_block *block, rekey_error *error) {
    if (!buffer_check(&block->plain, error))
        return false;
    if (!output->gzip)
        return true;

    struct slice plain = buffer_slice(&block->plain);
    z_stream deflater = {.next_in = (const Bytef *)plain.data, .avail_in = (uInt)plain.size};
    /* UUIDs are random, so higher levels gain little for several times the work. */
    if (deflateInit2(&deflater, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        return FAIL_MEMORY(error);
    const size_t flush_marker = 16;
    size_t room = deflateBound(&deflater, plain.size) + flush_marker;
    buffer_clear(&block->compressed);
    deflater.next_out = buffer_extend(&block->compressed, room);
    deflater.avail_out = (uInt)room;
    bool ok = deflater.next_out && deflate(&deflater, Z_SYNC_FLUSH) == Z_OK && deflater.avail_out;
    block->compressed.size = deflater.total_out;
    block->checksum = (uint32_t)crc32_z(0, (const Bytef *)plain.data, plain.size);
    deflateEnd(&deflater);
    return ok || FAIL_MEMORY(error);
}

static bool put(struct output *output, struct slice bytes, rekey_error *error) {
    return output->stream ? stream_write(output->stream, bytes, error)
                          : atomic_file_write(&output->file, bytes, error);
}

static bool put_compressed(struct output *output, struct slice bytes, rekey_error *error) {
    bool first = !output->started;
    output->started = true;
    /* The header holds no name and no time, so equal data gives equal files. */
    return (!first || put(output, SLICE("\x1f\x8b\x08\0\0\0\0\0\0\x03"), error)) &&
           put(output, bytes, error);
}

bool output_write(struct output *output, struct output_block *block, rekey_error *error) {
    struct slice plain = buffer_slice(&block->plain);
    buffer_clear(&block->plain);
    if (!output->gzip)
        return put(output, plain, error);
    output->checksum =
        (uint32_t)crc32_combine(output->checksum, block->checksum, (z_off_t)plain.size);
    output->plain_size += (uint32_t)plain.size;
    return put_compressed(output, buffer_slice(&block->compressed), error);
}

bool output_pack_and_write(struct output *output, struct output_block *block, rekey_error *error) {
    return output_pack(output, block, error) && output_write(output, block, error);
}

static bool end_gzip(struct output *output, rekey_error *error) {
    const struct slice last_block = SLICE("\x03\0");
    uint32_t trailer[] = {htole32(output->checksum), htole32(output->plain_size)};
    return put_compressed(output, last_block, error) &&
           put(output, (struct slice){(const char *)trailer, sizeof trailer}, error);
}

bool output_publish(struct output *output, rekey_error *error) {
    if (output->gzip && !end_gzip(output, error))
        return false;
    if (output->stream)
        return stream_flush(output->stream, error);
    return atomic_file_flush(&output->file, error) && barrier_pass(output->barrier, error) &&
           stop_check(output->stop, error) && atomic_file_publish(&output->file, DURABLE, error);
}

void output_close(struct output *output) {
    if (!output)
        return;
    stream_close(output->stream);
    atomic_file_discard(&output->file);
    free(output);
}

void output_block_free(struct output_block *block) {
    buffer_free(&block->plain);
    buffer_free(&block->compressed);
}
