#include "webhook/telemetry/log.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    TEXT_LIMIT = 8192,
    QUEUE_LIMIT = 1 << 20,
    QUEUE_RESERVE = 64 << 10, /* For warnings and errors, so that a flood of denials cannot hide them. */
    DRAIN_SECONDS = 1,
    FILE_MODE = 0644,
};

/* Set before any other thread starts. */
static struct {
    int descriptor;
    const char *level_key;
    log_level_style level_style;
} output = {STDERR_FILENO, "level", LOG_STYLE_LOWER};

/* There is one output, so there is one queue. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t writer;
    rego_buffer waiting;
    bool running;
    bool stopping;
    log_level least;
    _Atomic uint64_t dropped;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .least = LOG_LEVEL_INFO};

static void write_lines(rego_text lines)
{
    size_t done = 0;
    while (done < lines.length) {
        ssize_t written = write(output.descriptor, lines.bytes + done, lines.length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            (void)poll(&(struct pollfd){.fd = output.descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            break;
    }
    for (; done < lines.length; done++)
        queue.dropped += lines.bytes[done] == '\n';
}

static void *drain_queue(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&queue.lock);
        while (!queue.waiting.length && !queue.stopping)
            pthread_cond_wait(&queue.changed, &queue.lock);
        rego_buffer lines = queue.waiting;
        queue.waiting = (rego_buffer){0};
        queue.running = lines.length != 0;
        pthread_mutex_unlock(&queue.lock);
        if (!lines.length)
            return unused;
        write_lines(buffer_text(&lines));
        buffer_free(&lines);
    }
}

void log_style_levels(const char *key, log_level_style style)
{
    output.level_key = key;
    output.level_style = style;
}

bool log_open_file(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, FILE_MODE);
    if (descriptor >= 0)
        output.descriptor = descriptor;
    return descriptor >= 0;
}

bool log_start(log_level least)
{
    queue.least = least;
    queue.stopping = false;
    pthread_mutex_lock(&queue.lock);
    bool started = thread_start(&queue.writer, drain_queue, NULL) == 0;
    queue.running = started;
    pthread_mutex_unlock(&queue.lock);
    return started;
}

void log_stop(void)
{
    pthread_mutex_lock(&queue.lock);
    bool running = queue.running;
    queue.stopping = true;
    pthread_cond_signal(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
    struct timespec deadline = {0};
    (void)clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += DRAIN_SECONDS;
    if (running && pthread_timedjoin_np(queue.writer, NULL, &deadline) != 0)
        pthread_detach(queue.writer);
}

uint64_t log_dropped_count(void)
{
    return queue.dropped;
}

static void write_level(rego_buffer *out, log_level level)
{
    static const struct {
        const char *lower, *capital;
        int color; /* ANSI's. */
    } levels[] = {{"debug", "DEBUG", 35}, {"info", "INFO", 34}, {"warn", "WARN", 33}, {"error", "ERROR", 31}};

    log_level_style style = output.level_style;
    bool is_capital = style == LOG_STYLE_CAPITAL || style == LOG_STYLE_CAPITAL_COLOR;
    const char *name = is_capital ? levels[level].capital : levels[level].lower;
    json_write_string(out, text_of(output.level_key), false);
    if (style == LOG_STYLE_COLOR || style == LOG_STYLE_CAPITAL_COLOR)
        buffer_format(out, ":\"\\u001b[%dm%s\\u001b[0m\",", levels[level].color, name);
    else
        buffer_format(out, ":\"%s\",", name);
}

log_line log_begin(log_level level, const char *logger, rego_text message)
{
    log_line line = {.level = level, .wanted = level >= queue.least};
    if (!line.wanted)
        return line;
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_REALTIME, &now);
    buffer_append_byte(&line.json, '{');
    if (*output.level_key)
        write_level(&line.json, level);
    buffer_format(&line.json, "\"ts\":%lld.%06ld", (long long)now.tv_sec, now.tv_nsec / 1000);
    log_string(&line, "logger", logger);
    log_text(&line, "msg", message);
    return line;
}

static bool begin_field(log_line *line, const char *key)
{
    if (line->wanted) {
        buffer_append_byte(&line->json, ',');
        json_write_string(&line->json, text_of(key), false);
        buffer_append_byte(&line->json, ':');
    }
    return line->wanted;
}

void log_text(log_line *line, const char *key, rego_text text)
{
    if (!begin_field(line, key))
        return;
    rego_text kept = utf8_truncate(text, TEXT_LIMIT);
    json_write_string(&line->json, kept, false);
    if (kept.length < text.length) {
        line->json.length--;
        buffer_append_string(&line->json, "...\"");
    }
}

void log_string(log_line *line, const char *key, const char *string)
{
    log_text(line, key, text_of(string));
}

void log_integer(log_line *line, const char *key, int64_t integer)
{
    if (begin_field(line, key))
        buffer_append_integer(&line->json, integer);
}

void log_json(log_line *line, const char *key, rego_text json)
{
    if (json.length > TEXT_LIMIT)
        log_text(line, key, json);
    else if (begin_field(line, key))
        buffer_append(&line->json, json);
}

void log_end(log_line *line)
{
    if (!line->wanted)
        return;
    buffer_append_string(&line->json, "}\n");
    size_t limit = line->level >= LOG_LEVEL_WARNING ? QUEUE_LIMIT : QUEUE_LIMIT - QUEUE_RESERVE;
    pthread_mutex_lock(&queue.lock);
    bool running = queue.running;
    if (running && queue.waiting.length + line->json.length > limit) {
        queue.dropped++;
    } else if (running) {
        buffer_append(&queue.waiting, buffer_text(&line->json));
        pthread_cond_signal(&queue.changed);
    }
    pthread_mutex_unlock(&queue.lock);
    if (!running)
        write_lines(buffer_text(&line->json));
    buffer_free(&line->json);
}

void log_message(log_level level, const char *logger, const char *format, ...)
{
    char message[TEXT_LIMIT + sizeof "..."];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_line line = log_begin(level, logger, text_of(length < 0 ? format : message));
    log_end(&line);
}

void log_diagnostics(const char *logger, const rego_diagnostics *diagnostics)
{
    static const log_level levels[] = {[SEVERITY_ERROR] = LOG_LEVEL_ERROR,
                                       [SEVERITY_WARNING] = LOG_LEVEL_WARNING,
                                       [SEVERITY_NOTE] = LOG_LEVEL_INFO};
    VECTOR_EACH(diagnostic, &diagnostics->list) {
        rego_buffer message = {0};
        diagnostic_write_line(&message, diagnostic);
        log_line line = log_begin(levels[diagnostic->severity], logger, buffer_text(&message));
        if (diagnostic->location.excerpt.length)
            log_text(&line, "source", diagnostic->location.excerpt);
        log_end(&line);
        buffer_free(&message);
    }
}
