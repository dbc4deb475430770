#include "report/page/panels.h"

#include "report/page/html.h"
#include "report/page/verdict.h"

#include <math.h>

static const char *const TITLES[][2] = {
    {"ids", "IDs by kind"},
    {"rejects", "Rejects by reason"},
    {"overruled", "Doubts overruled"},
    {"steps", "Rows by step"},
    {"dynamodb", "DynamoDB"},
    {"faults", "Faults in the store"},
    {"forecast", "Forecast for a real run"},
    {"latency_ms", "Latency in ms"},
    {"wrong_uuids", "Wrong UUIDs"},
    {"shared_uuids", "Shared UUIDs"},
    {"unknown_ids", "Unknown IDs"},
    {"missing", "No ID"},
    {"identity", "Store identity"},
    {"location", "Store"},
};

/* Only for rekey's own keys, never for a name that a user chose. */
static struct short_text in_words(const char *key, bool dry_run) {
    static const char *const DEEDS[] = {"written", "created", "translated", "repaired"};
    for (size_t i = 0; i < COUNT_OF(TITLES); i++)
        if (same_text(key, TITLES[i][0]))
            return phrase("%s", TITLES[i][1]);
    for (size_t i = 0; i < COUNT_OF(DEEDS) && dry_run; i++)
        if (same_text(key, DEEDS[i]))
            return phrase("Would be %s", key);
    struct short_text words = phrase("%s", key);
    for (char *next = words.text; (next = strchr(next, '_'));)
        *next = ' ';
    if (words.text[0] >= 'a' && words.text[0] <= 'z')
        words.text[0] -= 'a' - 'A';
    return words;
}

static void write_value(struct buffer *page, json_t *value) {
    const char *key, *separator = "";
    size_t i;
    json_t *item;
    if (json_is_number(value))
        html(page, "%s", figure(json_number_value(value)).text);
    else if (json_is_string(value))
        html(page, "<code>%s</code>", json_string_value(value));
    else if (!json_is_object(value) && !json_is_array(value))
        html(page, "%s", json_is_true(value) ? "yes" : json_is_false(value) ? "no" : "–");
    json_object_foreach(value, key, item) {
        html(page, "%s<small>%s</small>&nbsp;", separator, key);
        write_value(page, item);
        separator = ", ";
    }
    json_array_foreach(value, i, item) {
        html(page, "%s", i ? ", " : "");
        write_value(page, item);
    }
}

void panel_row(struct buffer *page, const char *key, json_t *value) {
    html(page, "<tr><th>%s<td>", in_words(key, false).text);
    write_value(page, value);
}

void panel_tile(struct buffer *page, const char *value, const char *label, enum tone tone) {
    html(page, "<p class=\"%s\"><b>%s</b> %s</p>", tone ? TONES[tone].class : "", value, label);
}

static void write_list(struct buffer *page, const char *name, json_t *section, bool dry_run) {
    const char *key;
    json_t *value;
    json_object_foreach(section, key, value) {
        bool minded = json_number_value(value) > 0 && verdict_minds(name, key);
        html(page, "<tr class=\"%s\"><th>%s<td>", minded ? "findings" : "",
             in_words(key, dry_run).text);
        write_value(page, value);
    }
}

/* A row for each object, and a column for each key that any of them has. */
static void write_matrix(struct buffer *page, json_t *section, bool dry_run) {
    json_t *columns = json_object(), *row, *cell;
    const char *name, *key;
    json_object_foreach(section, name, row) {
        page->failed |= json_object_update(columns, row) != 0;
    }
    html(page, "<thead><tr><td>");
    json_object_foreach(columns, key, cell) {
        html(page, "<th>%s", in_words(key, dry_run).text);
    }
    html(page, "<tbody>");
    json_object_foreach(section, name, row) {
        html(page, "<tr><th><code>%s</code>", name);
        json_object_foreach(columns, key, cell) {
            html(page, "<td>");
            write_value(page, json_object_get(row, key));
        }
    }
    json_decref(columns);
}

static void write_shares(struct buffer *page, json_t *section) {
    double most = 1;
    const char *reason;
    json_t *count;
    json_object_foreach(section, reason, count) {
        most = fmax(most, json_number_value(count));
    }
    json_object_foreach(section, reason, count) {
        html(page, "<tr><th>%s<td class=share><i style=\"width:%g%%\"></i><td>%s", reason,
             100 * json_number_value(count) / most, figure(json_number_value(count)).text);
    }
}

void panel_write(struct buffer *page, const char *key, json_t *section, bool dry_run) {
    if (!json_object_size(section) && !json_array_size(section))
        return;
    bool is_matrix = true;
    const char *name;
    size_t i;
    json_t *value;
    json_object_foreach(section, name, value) {
        is_matrix &= json_is_object(value);
    }
    html(page, "<section><h2>%s</h2><table>", in_words(key, false).text);
    if (json_is_array(section)) {
        json_array_foreach(section, i, value) {
            html(page, "<tr class=findings><th>%s", same_text(key, "overruled") ? "--allow " : "");
            write_value(page, value);
        }
    } else if (same_text(key, "rejects")) {
        write_shares(page, section);
    } else if (is_matrix) {
        write_matrix(page, section, dry_run);
    } else {
        write_list(page, key, section, dry_run);
    }
    html(page, "</table></section>\n");
}
