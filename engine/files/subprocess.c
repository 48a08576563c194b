#include "engine/files/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LIMIT_SECONDS = 300, /* Time for a person to sign in. */
    OUTPUT_LIMIT = 1 << 20,
    POLL_MS = 100,
};

/* Returns 0 or an errno. The child must not inherit a server's blocked signals. */
static int spawn(const subprocess_order *order, int input, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    if (posix_spawn_file_actions_init(&actions) || posix_spawnattr_init(&attributes))
        return ENOMEM;
    bool failed = posix_spawnattr_setsigmask(&attributes, &none) ||
                  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK) ||
                  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
                  (!order->shares_stdin && posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO));
    int error = failed ? ENOMEM
                       : posix_spawnp(child, order->arguments[0], &actions, &attributes, order->arguments,
                                      order->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Reads all that the child writes, and reaps it. Returns NULL, or what went wrong. */
static const char *collect(pid_t child, int from, const atomic_bool *cancelled, char *bytes, size_t *length)
{
    int64_t deadline = budget_now() + LIMIT_SECONDS * NANOSECONDS_PER_SECOND;
    struct pollfd source = {.fd = from, .events = POLLIN};
    while (!(cancelled && *cancelled) && budget_now() < deadline && *length < OUTPUT_LIMIT) {
        int status;
        if (source.fd < 0 && waitpid(child, &status, WNOHANG) == child)
            return WIFEXITED(status) && WEXITSTATUS(status) == 0 ? NULL : "failed";
        if (poll(&source, 1, source.fd < 0 ? 1 : POLL_MS) <= 0)
            continue;
        ssize_t count = read(from, bytes + *length, OUTPUT_LIMIT - *length);
        if (count > 0)
            *length += (size_t)count;
        else if (count == 0 || errno != EINTR)
            source.fd = -1;
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return *length < OUTPUT_LIMIT ? "did not finish" : "wrote more than 1 MiB";
}

/* A pipe that holds the text and then ends. Negative on failure, with the reason in errno. */
static int open_input(rego_text text)
{
    assert(text.length <= PIPE_BUF);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    bool is_written = !text.length || write(ends[1], text.bytes, text.length) == (ssize_t)text.length;
    close(ends[1]);
    if (!is_written)
        close(ends[0]);
    return is_written ? ends[0] : -1;
}

const char *subprocess_run(rego_arena *arena, const subprocess_order *order, rego_text *output)
{
    char *bytes = arena_allocate(arena, OUTPUT_LIMIT);
    *output = (rego_text){bytes, 0};
    int input = open_input(order->input), ends[2];
    if (input < 0 || pipe2(ends, O_CLOEXEC) != 0) {
        int reason = errno;
        if (input >= 0)
            close(input);
        return arena_format(arena, "could not be started: %s", strerror(reason));
    }
    pid_t child;
    int error = spawn(order, input, ends[1], &child);
    close(input);
    close(ends[1]);
    const char *problem = error ? NULL : collect(child, ends[0], order->cancelled, bytes, &output->length);
    close(ends[0]);
    if (!error)
        return problem;
    const char *hint = order->install_hint ? order->install_hint : "";
    return arena_format(arena, "could not be started: %s%s%s", strerror(error), *hint ? ". " : "", hint);
}
