#include "io/formats.h"

#include <strings.h>

struct format {
    const char *ending;
    struct {
        size_t offset;
        struct slice bytes;
    } signature;
    const char *description;
    const struct codec *codec; /* NULL if rekey neither reads nor writes it */
};

#define SIGNATURE_AT(offset, literal)    \
    {                                    \
        offset, {                        \
            literal, sizeof(literal) - 1 \
        }                                \
    }
#define SIGNATURE(literal) SIGNATURE_AT(0, literal)

static const char TAR[] = "a tar archive";

static const struct format FORMATS[] = {
    {".gz", SIGNATURE("\x1f\x8b"), "a gzip archive", &GZIP_CODEC},
    {".zst", SIGNATURE("\x28\xb5\x2f\xfd"), "a Zstandard archive", &ZSTD_CODEC},
    {".bz2", SIGNATURE_AT(4, "1AY&SY"), "a bzip2 archive", &BZIP2_CODEC},
    {".xz", SIGNATURE("\xfd\x37zXZ"), "an xz archive", &XZ_CODEC},
    {".zip", SIGNATURE("PK\3\4"), "a workbook or a zip archive", &ZIP_CODEC},
    {".7z", SIGNATURE("7z\xbc\xaf"), "a 7z archive", NULL},
    {".lz4", SIGNATURE("\x04\x22\x4d\x18"), "an LZ4 archive", NULL},
    {".tar", SIGNATURE_AT(257, "ustar\0"), TAR, NULL},
    {".tgz", SIGNATURE_AT(257, "ustar  \0"), TAR, NULL},
    {".xls", SIGNATURE("\xd0\xcf\x11\xe0"), "a workbook", NULL},
    {".xlsx", SIGNATURE(""), "a workbook", NULL},
    {".ods", SIGNATURE(""), "a workbook", NULL},
    {".parquet", SIGNATURE("PAR1\x15"), "a Parquet file", NULL},
    {".avro", SIGNATURE("Obj\1"), "an Avro file", NULL},
    {".orc", SIGNATURE(""), "an ORC file", NULL},
    {".arrow", SIGNATURE("ARROW1\0"), "an Arrow file", NULL},
    {".feather", SIGNATURE(""), "an Arrow file", NULL},
    {".sqlite", SIGNATURE("SQLite format 3\0"), "an SQLite database", NULL},
    {".pdf", SIGNATURE("%PDF-"), "a PDF document", NULL},
};

/* Takes the ending off the name, if it is a format's. */
static const struct format *take_ending(struct slice *name) {
    for (const struct format *format = FORMATS; format < FORMATS + COUNT_OF(FORMATS); format++) {
        size_t length = strlen(format->ending);
        if (name->size >= length &&
            strncasecmp(name->data + name->size - length, format->ending, length) == 0) {
            name->size -= length;
            return format;
        }
    }
    return NULL;
}

const struct codec *format_codec(const char *name) {
    const struct format *format = take_ending((struct slice[]){slice_of(name)});
    return format ? format->codec : NULL;
}

struct slice format_output_name(const char *name) {
    struct slice stem = slice_of(name);
    const struct format *format = take_ending(&stem);
    return format && format->codec && !format->codec->frame ? stem : slice_of(name);
}

bool format_check_output_name(const char *name, rekey_error *error) {
    struct slice stem = slice_of(name);
    const struct format *format = take_ending(&stem);
    if (format && format->codec && format->codec->frame)
        format = take_ending(&stem);
    return !format || FAIL_AS(error, REKEY_USAGE,
                              "%s is named like %s, which rekey does not write; end the name in "
                              ".csv, .csv.gz or .csv.zst",
                              name, format->description);
}

bool format_is_tar(const char *name) {
    struct slice stem = slice_of(name);
    const struct format *format = take_ending(&stem);
    if (format && format->codec)
        format = take_ending(&stem);
    return format && format->description == TAR;
}

bool format_check_is_text(struct slice start, rekey_error *error) {
    for (const struct format *format = FORMATS; format < FORMATS + COUNT_OF(FORMATS); format++) {
        struct slice there = slice_from(start, size_min(format->signature.offset, start.size));
        if (!format->signature.bytes.size || !slice_starts_with(there, format->signature.bytes))
            continue;
        if (format->codec == &ZIP_CODEC)
            return FAIL(error,
                        "this is %s; save or unpack it as CSV, or end an archive's name in .zip",
                        format->description);
        return format->codec
                   ? FAIL(error, "this is %s; give it a name that ends in %s, or unpack it first",
                          format->description, format->ending)
                   : FAIL(error, "this is %s; save or unpack it as CSV", format->description);
    }
    return true;
}
