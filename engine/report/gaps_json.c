#include "engine/report/gaps_json.h"

void compose_gaps(cJSON *parent, const gap_vector *gaps)
{
    cJSON *list = compose_array(parent, "gaps");
    VECTOR_EACH(gap, gaps) {
        cJSON *item = compose_object(list, NULL);
        compose_string(item, "subject", gap->subject);
        compose_string(item, "cause", gap->cause);
    }
}
