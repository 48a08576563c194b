#include "webhook/telemetry/metrics.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct metric_series {
    const metric_family *family;
    char *key;          /* The name, a space, and the labels. */
    const char *labels; /* Within the key: `a="x",b="y"`, or empty. */
    size_t holders;
    _Atomic int64_t value;     /* A histogram's sum. */
    _Atomic int64_t buckets[]; /* One for each bound and one beyond them; not cumulative. */
};

struct metrics_registry {
    pthread_mutex_t lock;
    rego_table series; /* By key. */
};

metrics_registry *metrics_new(void)
{
    metrics_registry *registry = heap_allocate(1, sizeof *registry);
    registry->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return registry;
}

static void series_free(metric_series *series)
{
    free(series->key);
    free(series);
}

void metrics_free(metrics_registry *registry)
{
    if (!registry)
        return;
    TABLE_EACH(entry, &registry->series)
        series_free(entry->value);
    table_free(&registry->series);
    free(registry);
}

static void write_label_value(rego_buffer *out, rego_text value)
{
    for (size_t offset = 0; offset < value.length;) {
        int32_t character = utf8_next(value, &offset);
        if (character == '"' || character == '\\' || character == '\n')
            buffer_append_byte(out, '\\');
        utf8_append(out, character == '\n' ? 'n' : character);
    }
}

static void write_key(rego_buffer *out, const metric_family *family, const char *const *values)
{
    buffer_format(out, "%s ", family->name);
    for (size_t i = 0; values && i < METRIC_LABEL_LIMIT && family->labels[i]; i++) {
        buffer_format(out, "%s%s=\"", i ? "," : "", family->labels[i]);
        write_label_value(out, text_of(values[i]));
        buffer_append_byte(out, '"');
    }
}

metric_series *metrics_series(metrics_registry *registry, const metric_family *family,
                              const char *const *values)
{
    rego_buffer key = {0};
    write_key(&key, family, values);
    pthread_mutex_lock(&registry->lock);
    void **slot = table_slot(&registry->series, buffer_text(&key));
    metric_series *series = *slot;
    if (!series) {
        size_t bucket_count = family->type == METRIC_HISTOGRAM ? family->bound_count + 1 : 0;
        series = heap_allocate(1, sizeof *series + bucket_count * sizeof series->buckets[0]);
        series->family = family;
        series->key = heap_string(buffer_string(&key));
        series->labels = series->key + strlen(family->name) + 1;
        *slot = series;
    }
    series->holders++;
    pthread_mutex_unlock(&registry->lock);
    buffer_free(&key);
    return series;
}

void metrics_release(metrics_registry *registry, metric_series *series)
{
    if (!series)
        return;
    pthread_mutex_lock(&registry->lock);
    if (--series->holders == 0) {
        table_remove(&registry->series, text_of(series->key));
        series_free(series);
    }
    pthread_mutex_unlock(&registry->lock);
}

void metric_add(metric_series *series, int64_t amount)
{
    atomic_fetch_add_explicit(&series->value, amount, memory_order_relaxed);
}

void metric_set(metric_series *series, int64_t value)
{
    atomic_store_explicit(&series->value, value, memory_order_relaxed);
}

void metric_observe(metric_series *series, int64_t nanoseconds)
{
    const metric_family *family = series->family;
    double seconds = (double)nanoseconds / (double)NANOSECONDS_PER_SECOND;
    size_t bucket = 0;
    while (bucket < family->bound_count && seconds > family->bounds[bucket])
        bucket++;
    atomic_fetch_add_explicit(&series->buckets[bucket], 1, memory_order_relaxed);
    metric_add(series, nanoseconds);
}

static void write_sample(rego_buffer *out, const metric_series *series, const char *suffix, int64_t value,
                         bool in_nanoseconds)
{
    buffer_format(out, "%s%s", series->family->name, suffix);
    if (*series->labels)
        buffer_format(out, "{%s}", series->labels);
    if (in_nanoseconds)
        buffer_format(out, " %.9f\n", (double)value / (double)NANOSECONDS_PER_SECOND);
    else
        buffer_format(out, " %" PRId64 "\n", value);
}

static void write_histogram(rego_buffer *out, const metric_series *series)
{
    const metric_family *family = series->family;
    int64_t count = 0;
    for (size_t i = 0; i <= family->bound_count; i++) {
        count += series->buckets[i];
        buffer_format(out, "%s_bucket{%s%sle=\"", family->name, series->labels, *series->labels ? "," : "");
        if (i < family->bound_count)
            buffer_format(out, "%g", family->bounds[i]);
        else
            buffer_append_string(out, "+Inf");
        buffer_format(out, "\"} %" PRId64 "\n", count);
    }
    write_sample(out, series, "_sum", series->value, true);
    write_sample(out, series, "_count", count, false);
}

static int compare_entries(const void *left, const void *right)
{
    return text_compare(((const table_entry *)left)->key, ((const table_entry *)right)->key);
}

void metrics_write(metrics_registry *registry, rego_buffer *out)
{
    static const char *const type_names[] = {
        [METRIC_COUNTER] = "counter", [METRIC_GAUGE] = "gauge", [METRIC_HISTOGRAM] = "histogram"};
    VECTOR(table_entry) sorted = {0};
    pthread_mutex_lock(&registry->lock);
    TABLE_EACH(entry, &registry->series)
        VECTOR_PUSH(NULL, &sorted, *entry);
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof *sorted.items, compare_entries);
    const char *name = "";
    VECTOR_EACH(entry, &sorted) {
        const metric_series *series = entry->value;
        const metric_family *family = series->family;
        if (strcmp(name, family->name) != 0) {
            name = family->name;
            buffer_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, family->help, name,
                          type_names[family->type]);
        }
        if (family->type == METRIC_HISTOGRAM)
            write_histogram(out, series);
        else
            write_sample(out, series, "", series->value, family->in_nanoseconds);
    }
    pthread_mutex_unlock(&registry->lock);
    free(sorted.items);
}
