/* The floor for the webhook's speed: libmicrohttpd over TLS on loopback, admitting every request unread.
 *
 *     empty_handler CERTIFICATE KEY
 *
 * Prints the port that it got, and serves until it is killed. */
#include "engine/files/files.h"
#include "rego/base/threads.h"
#include "webhook/server/http/tls.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

static enum MHD_Result admit(void *response, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *piece, size_t *piece_length,
                             void **request_context)
{
    (void)path, (void)method, (void)version, (void)piece;
    if (*request_context && !*piece_length)
        return MHD_queue_response(connection, MHD_HTTP_OK, response);
    *request_context = connection;
    *piece_length = 0;
    return MHD_YES;
}

int main(int argc, char **argv)
{
    static char reply[] = "{\"kind\":\"AdmissionReview\",\"apiVersion\":\"admission.k8s.io/v1\","
                          "\"response\":{\"allowed\":true}}";
    rego_arena arena = {0};
    rego_diagnostics diagnostics = {0};
    certificate_pair pair;
    if (argc != 3 || !files_load(&arena, argv[1], &pair.certificate, &diagnostics) ||
        !files_load(&arena, argv[2], &pair.key, &diagnostics)) {
        (void)fputs("usage: empty_handler CERTIFICATE KEY\n", stderr);
        return 2;
    }
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(reply), reply, MHD_RESPMEM_PERSISTENT);
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    /* clang-format off */
    struct MHD_Daemon *daemon = MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_TLS, 0, NULL, NULL,
        admit, response,
        MHD_OPTION_SOCK_ADDR, &loopback,
        MHD_OPTION_THREAD_POOL_SIZE, (unsigned)thread_core_count(),
        MHD_OPTION_HTTPS_MEM_CERT, pair.certificate.bytes,
        MHD_OPTION_HTTPS_MEM_KEY, pair.key.bytes,
        MHD_OPTION_HTTPS_PRIORITIES, tls_priorities(0),
        MHD_OPTION_END);
    /* clang-format on */
    if (!response || !daemon ||
        printf("%u\n", MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port) < 0 ||
        fflush(stdout) != 0)
        return 2;
    for (;;)
        (void)pause();
}
