/* Writes to a pipe, terminal or device, where nothing can be taken back. Bytes are held until a
 * barrier has been passed. A thread of its own does the waiting, so the slower the barrier, the
 * more bytes share each pass. */
#pragma once

#include "base/barrier.h"
#include "base/slice.h"
#include "base/stop.h"

struct stream;

/* `path` is borrowed; NULL is standard output. */
MUST_USE bool stream_open(const char *path, struct barrier barrier, const struct stop *stop,
                          struct stream **stream, rekey_error *error);

/* Waits while too much is held. Reports the failure of any earlier write. */
MUST_USE bool stream_write(struct stream *stream, struct slice bytes, rekey_error *error);

/* Waits until everything has been written. */
MUST_USE bool stream_flush(struct stream *stream, rekey_error *error);

/* Drops what is still held, even if the other end has stopped reading. Accepts NULL. */
void stream_close(struct stream *stream);
