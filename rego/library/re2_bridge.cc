#include "rego/library/re2_bridge.h"

#include <cstdint>
#include <exception>
#include <re2/re2.h>
#include <vector>

bridge_answer bridge_compile(const char *source, size_t length, size_t memory_limit, void **expression,
                             bridge_facts *facts)
{
    try {
        RE2::Options options;
        options.set_log_errors(false);
        options.set_max_mem(static_cast<int64_t>(memory_limit));
        auto *compiled = new RE2(re2::StringPiece(source, length), options);
        *expression = compiled;
        if (!compiled->ok()) {
            *facts = {compiled->error().c_str(), 1, 0};
            return compiled->error_code() == RE2::ErrorPatternTooLarge ? BRIDGE_OUT_OF_MEMORY : BRIDGE_NO;
        }
        *facts = {nullptr, static_cast<size_t>(compiled->NumberOfCapturingGroups()) + 1,
                  static_cast<size_t>(compiled->ProgramSize())};
        return BRIDGE_YES;
    } catch (const std::exception &) {
        return BRIDGE_OUT_OF_MEMORY;
    }
}

void bridge_free(void *expression)
{
    delete static_cast<RE2 *>(expression);
}

bridge_answer bridge_group_names(const void *expression, const char **names)
{
    try {
        for (const auto &[group, name] : static_cast<const RE2 *>(expression)->CapturingGroupNames())
            names[group] = name.c_str();
        return BRIDGE_YES;
    } catch (const std::exception &) {
        return BRIDGE_OUT_OF_MEMORY;
    }
}

bridge_answer bridge_find(const void *expression, const char *subject, size_t length, size_t from,
                          void *spans, size_t group_count)
{
    try {
        /* RE2 marks a group that took no part with a null pointer, so the subject must not be one. */
        const re2::StringPiece text(length ? subject : "", length);
        std::vector<re2::StringPiece> groups(group_count);
        if (!static_cast<const RE2 *>(expression)
                 ->Match(text, from, length, RE2::UNANCHORED, groups.data(), static_cast<int>(group_count)))
            return BRIDGE_NO;
        auto *offset = static_cast<size_t *>(spans);
        for (const re2::StringPiece &group : groups) {
            const size_t start = group.data() ? static_cast<size_t>(group.data() - text.data()) : SIZE_MAX;
            *offset++ = start;
            *offset++ = start + group.size();
        }
        return BRIDGE_YES;
    } catch (const std::exception &) {
        return BRIDGE_OUT_OF_MEMORY;
    }
}
