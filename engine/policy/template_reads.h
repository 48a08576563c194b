/* engine/policy/template_reads.h: what a template's text says about its reads, where the compiler's paths
 * cannot. Private to the loading of templates. */
#ifndef ENGINE_POLICY_TEMPLATE_READS_H
#define ENGINE_POLICY_TEMPLATE_READS_H
#include "engine/policy/template.h"

/* Sets `branch_paths` and `names_namespace` from the template's modules. */
void template_find_reads(policy_template *template);
#endif
