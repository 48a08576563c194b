#include "webhook/controller/audit/run_writer.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <time.h>

enum { STOPPING_SECONDS = 2 };

typedef struct queued_line {
    STAILQ_ENTRY(queued_line) in_queue;
    size_t length;
    char bytes[];
} queued_line;

STAILQ_HEAD(line_queue, queued_line);

typedef enum { RUN_OPEN, RUN_ENDED, RUN_ABANDONED } run_stage;

struct run_writer {
    rego_arena arena; /* The thread's, once that has started. */
    run_target target;
    pthread_t thread;
    size_t queue_limit;

    pthread_mutex_t lock; /* For all below. It is never held over I/O. */
    pthread_cond_t has_work, has_room;
    struct line_queue lines;
    size_t queued_bytes;
    int64_t patience_ns; /* What is left of it. */
    run_stage stage;
    run_outcome outcome;
    bool is_orphan; /* The owner has gone, so the thread frees the writer. */
};

static void free_lines(struct line_queue *lines)
{
    for (queued_line *line = STAILQ_FIRST(lines), *next; line; line = next) {
        next = STAILQ_NEXT(line, in_queue);
        free(line);
    }
    STAILQ_INIT(lines);
}

static void destroy(run_writer *writer)
{
    pthread_cond_destroy(&writer->has_work);
    pthread_cond_destroy(&writer->has_room);
    pthread_mutex_destroy(&writer->lock);
    arena_free(&writer->arena);
    free(writer);
}

/* With the lock held. `error` may be NULL. */
static void give_up(run_writer *writer, const char *error)
{
    writer->stage = RUN_ABANDONED;
    if (!writer->outcome.error)
        writer->outcome.error = error;
    free_lines(&writer->lines);
    writer->queued_bytes = 0;
    pthread_cond_signal(&writer->has_work);
    pthread_cond_broadcast(&writer->has_room);
}

/* The thread. */

/* Waits for lines, or for the end. At any stage but RUN_OPEN, these are the last. */
static run_stage take_lines(run_writer *writer, struct line_queue *lines)
{
    pthread_mutex_lock(&writer->lock);
    while (STAILQ_EMPTY(&writer->lines) && writer->stage == RUN_OPEN)
        pthread_cond_wait(&writer->has_work, &writer->lock);
    STAILQ_CONCAT(lines, &writer->lines);
    writer->queued_bytes = 0;
    run_stage stage = writer->stage;
    pthread_cond_broadcast(&writer->has_room);
    pthread_mutex_unlock(&writer->lock);
    return stage;
}

static void *write_run(void *context)
{
    run_writer *writer = context;
    run_file *file = run_file_open(&writer->arena, writer->target);
    run_stage stage = RUN_OPEN;
    while (stage == RUN_OPEN && !run_file_error(file)) {
        struct line_queue lines = STAILQ_HEAD_INITIALIZER(lines);
        stage = take_lines(writer, &lines);
        for (const queued_line *line = STAILQ_FIRST(&lines); line; line = STAILQ_NEXT(line, in_queue))
            run_file_write(file, (rego_text){line->bytes, line->length});
        free_lines(&lines);
    }
    bool is_written = stage == RUN_ENDED && run_file_finish(file);
    run_file_close(file);

    pthread_mutex_lock(&writer->lock);
    give_up(writer, run_file_error(file));
    writer->outcome.is_over = true;
    writer->outcome.is_written = is_written;
    bool is_orphan = writer->is_orphan;
    pthread_mutex_unlock(&writer->lock);
    if (is_orphan)
        destroy(writer);
    return NULL;
}

/* The others. */

run_writer *run_writer_start(run_target target, run_limits limits)
{
    run_writer *writer = heap_allocate(1, sizeof *writer);
    writer->target = (run_target){.path = text_to_string(&writer->arena, text_of(target.path)),
                                  .channel = text_to_string(&writer->arena, text_of(target.channel)),
                                  .id = text_to_string(&writer->arena, text_of(target.id)),
                                  .kept_runs = target.kept_runs};
    writer->queue_limit = limits.queue_bytes;
    writer->patience_ns = limits.patience_ns;
    STAILQ_INIT(&writer->lines);
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->has_work, NULL);
    pthread_cond_init(&writer->has_room, NULL);
    if (thread_start(&writer->thread, write_run, writer) == 0)
        return writer;
    destroy(writer);
    return NULL;
}

static struct timespec moment_after(clockid_t clock, int64_t duration_ns)
{
    struct timespec now = {0};
    (void)clock_gettime(clock, &now);
    int64_t nanoseconds = now.tv_nsec + duration_ns;
    return (struct timespec){now.tv_sec + nanoseconds / NANOSECONDS_PER_SECOND,
                             nanoseconds % NANOSECONDS_PER_SECOND};
}

/* With the lock held. Threads that wait side by side spend the patience once between them. */
static void wait_for_room(run_writer *writer)
{
    while (writer->stage == RUN_OPEN && writer->queued_bytes >= writer->queue_limit) {
        int64_t patience_ns = writer->patience_ns;
        if (patience_ns <= 0) {
            give_up(writer, "the disk is too slow to keep up with the audit");
            return;
        }
        int64_t began_ns = budget_now();
        struct timespec deadline = moment_after(CLOCK_MONOTONIC, patience_ns);
        (void)pthread_cond_clockwait(&writer->has_room, &writer->lock, CLOCK_MONOTONIC, &deadline);
        writer->patience_ns = sooner(writer->patience_ns, patience_ns - (budget_now() - began_ns));
    }
}

void run_writer_add(run_writer *writer, rego_text line)
{
    queued_line *queued = heap_allocate(1, sizeof *queued + line.length);
    queued->length = line.length;
    memcpy(queued->bytes, line.bytes, line.length);
    pthread_mutex_lock(&writer->lock);
    wait_for_room(writer);
    if (writer->stage == RUN_OPEN) {
        STAILQ_INSERT_TAIL(&writer->lines, queued, in_queue);
        writer->queued_bytes += line.length;
        pthread_cond_signal(&writer->has_work);
        queued = NULL;
    }
    pthread_mutex_unlock(&writer->lock);
    free(queued);
}

void run_writer_end(run_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    if (writer->stage == RUN_OPEN)
        writer->stage = RUN_ENDED;
    pthread_cond_signal(&writer->has_work);
    pthread_mutex_unlock(&writer->lock);
}

void run_writer_abandon(run_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    if (writer->stage == RUN_OPEN)
        give_up(writer, NULL);
    pthread_mutex_unlock(&writer->lock);
}

run_outcome run_writer_outcome(run_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    run_outcome outcome = writer->outcome;
    pthread_mutex_unlock(&writer->lock);
    return outcome;
}

void run_writer_free(run_writer *writer)
{
    if (!writer)
        return;
    run_writer_abandon(writer);
    pthread_t thread = writer->thread;
    struct timespec deadline = moment_after(CLOCK_REALTIME, STOPPING_SECONDS * NANOSECONDS_PER_SECOND);
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
    pthread_mutex_lock(&writer->lock);
    bool is_over = writer->outcome.is_over;
    writer->is_orphan = !is_over;
    pthread_mutex_unlock(&writer->lock);
    if (is_over)
        destroy(writer);
}
