/* webhook/controller/generation/writer.h: brings the generated ValidatingAdmissionPolicies and bindings in a
 * cluster into line with a view. It is for the leader alone, and belongs to one thread. A zeroed writer is
 * ready. */
#ifndef WEBHOOK_CONTROLLER_GENERATION_WRITER_H
#define WEBHOOK_CONTROLLER_GENERATION_WRITER_H
#include "webhook/controller/replica/replica.h"

typedef struct {
    rego_table memos; /* By the uid of a template or a constraint, or of an object to delete. */
    uint64_t pass;
} generation_writer;

/* Returns false if it stopped at `deadline_ms` with more to do. It lowers `*wait_ms` to when more will be
 * due. */
bool generation_write(generation_writer *writer, const controller_replica *replica, const cluster_view *view,
                      rego_arena *scratch, int64_t deadline_ms, int64_t *wait_ms);

/* Why the record's policy or binding could not be written, or NULL. It lasts until the next write. */
const char *generation_error(const generation_writer *writer, const policy_record *record);

int64_t generation_failure_count(const generation_writer *writer);
void generation_writer_free(generation_writer *writer);
#endif
