/* engine/author/filled_in.h: for `explain`: how a manifest differs from the object that is reviewed. */
#ifndef ENGINE_AUTHOR_FILLED_IN_H
#define ENGINE_AUTHOR_FILLED_IN_H
#include "engine/review/subject.h"

/* A line for each field that is added, changed or dropped. `out` must live in an arena. */
void filled_in_write(rego_buffer *out, const review_subject *subject, bool show_secrets);
#endif
