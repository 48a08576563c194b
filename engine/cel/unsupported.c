/* What Kyverno's expressions may name and ours may not. The checker asks only about a name that it has not
 * found, so a macro's variable can be called any of these. */
#include "engine/cel/compile_private.h"

static void refuse_among(cel_compiler *compiler, const char *const *names, rego_text name, uint32_t place)
{
    if (!words_include(names, name))
        return;
    compiler->problem.is_unsupported = true;
    compile_fail(compiler, place, "Portcullis does not support '%.*s' in a Kyverno policy",
                 TEXT_ARGUMENTS(name));
}

void compile_refuse_unsupported_name(cel_compiler *compiler, rego_text name, uint32_t place)
{
    if (compiler->program->environment == CEL_OF_KYVERNO_RULE)
        refuse_among(compiler, WORDS("authorizer", "params"), name, place);
    else if (compiler->program->environment == CEL_OF_KYVERNO_POLICY)
        refuse_among(compiler,
                     WORDS("authorizer", "globalContext", "http", "image", "json", "resource", "yaml"), name,
                     place);
}

void compile_refuse_unsupported_function(cel_compiler *compiler, rego_text name, uint32_t place)
{
    static const char *const functions[] = {
        /* Images. */
        "image", "isImage", "parseImageReference", "containsDigest", "digest", "identifier", "registry",
        "repository", "tag",
        /* These are known with and without their library's name. */
        "md5", "hash.md5", "sha1", "hash.sha1", "sha256", "hash.sha256", "random", "random.random",
        "listObjToMap", "transform.listObjToMap", "parseServiceAccount", "user.parseServiceAccount",
        /* These only with it. */
        "gzip.compress", "gzip.decompress", "proto.getExt", "proto.hasExt", "time.now", "time.toCron",
        "time.truncate", "x509.decode", NULL};
    if (compiler->program->environment == CEL_OF_KYVERNO_POLICY)
        refuse_among(compiler, functions, name, place);
}
