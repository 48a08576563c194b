/* Stands in for libcurl in `portcullis`, and loads the real one when a command first needs the network.
 *
 * libcurl brings thirty other libraries with it, and loading them takes longer than reviewing a manifest.
 * The webhook starts once, so it links libcurl in the usual way. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#define LIBRARY_NAME "libcurl.so.4"
#define LIBRARY_PURPOSE "reaching a cluster or a registry needs libcurl"
#define SYMBOL(name) curl_##name

/* Each function's result type, name, parameters and arguments. The engine may call only these. */
/* clang-format off */
#define FUNCTIONS(X)                                                                                         \
    X(void, global_cleanup, (void), ())                                                                      \
    X(void, free, (void *a), (a))                                                                            \
    X(CURL *, easy_init, (void), ())                                                                         \
    X(void, easy_reset, (CURL *a), (a))                                                                      \
    X(void, easy_cleanup, (CURL *a), (a))                                                                    \
    X(CURLcode, easy_perform, (CURL *a), (a))                                                                \
    X(char *, easy_escape, (CURL *a, const char *b, int c), (a, b, c))                                       \
    X(const char *, easy_strerror, (CURLcode a), (a))                                                        \
    X(CURLHcode, easy_header, (CURL *a, const char *b, size_t c, unsigned d, int e, struct curl_header **f), \
      (a, b, c, d, e, f))                                                                                    \
    X(CURLM *, multi_init, (void), ())                                                                       \
    X(CURLMcode, multi_cleanup, (CURLM *a), (a))                                                             \
    X(CURLMcode, multi_add_handle, (CURLM *a, CURL *b), (a, b))                                              \
    X(CURLMcode, multi_remove_handle, (CURLM *a, CURL *b), (a, b))                                           \
    X(CURLMcode, multi_perform, (CURLM *a, int *b), (a, b))                                                  \
    X(CURLMcode, multi_poll, (CURLM *a, struct curl_waitfd b[], unsigned c, int d, int *e), (a, b, c, d, e)) \
    X(CURLMcode, multi_wakeup, (CURLM *a), (a))                                                              \
    X(CURLMsg *, multi_info_read, (CURLM *a, int *b), (a, b))                                                \
    X(struct curl_slist *, slist_append, (struct curl_slist *a, const char *b), (a, b))                      \
    X(void, slist_free_all, (struct curl_slist *a), (a))                                                     \
    X(CURLU *, url, (void), ())                                                                              \
    X(void, url_cleanup, (CURLU *a), (a))                                                                    \
    X(CURLUcode, url_set, (CURLU *a, CURLUPart b, const char *c, unsigned d), (a, b, c, d))                  \
    X(CURLUcode, url_get, (URL_TO_READ *a, CURLUPart b, char **c, unsigned d), (a, b, c, d))
/* clang-format on */

#define OWN_FUNCTIONS(X) X(, global_init, , ) X(, easy_setopt, , ) X(, easy_getinfo, , )

#if CURL_AT_LEAST_VERSION(8, 0, 0)
#define URL_TO_READ const CURLU
#else
#define URL_TO_READ CURLU
#endif

#include "engine/cli/lazy_library.h"

/* libcurl's own rule is that this comes first, and that nothing follows its failure. */
CURLcode curl_global_init(long flags)
{
    return load_once() ? real.global_init(flags) : CURLE_FAILED_INIT;
}

/* An option's number tells the type of its value. */
CURLcode(curl_easy_setopt)(CURL *curl, CURLoption option, ...)
{
    va_list value;
    va_start(value, option);
    CURLcode code = option < CURLOPTTYPE_OBJECTPOINT ? real.easy_setopt(curl, option, va_arg(value, long))
                    : option >= CURLOPTTYPE_OFF_T && option < CURLOPTTYPE_BLOB
                        ? real.easy_setopt(curl, option, va_arg(value, curl_off_t))
                        : real.easy_setopt(curl, option, va_arg(value, void *));
    va_end(value);
    return code;
}

CURLcode(curl_easy_getinfo)(CURL *curl, CURLINFO info, ...)
{
    va_list place;
    va_start(place, info);
    CURLcode code = real.easy_getinfo(curl, info, va_arg(place, void *));
    va_end(place);
    return code;
}
