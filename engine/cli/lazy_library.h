/* engine/cli/lazy_library.h: the body of a file that stands in for a shared library until that is needed.
 *
 * The file first defines these, and then includes this once:
 *   LIBRARY_NAME, LIBRARY_PURPOSE  for dlopen(), and for the error if that fails
 *   SYMBOL(name)                   the name with the library's prefix
 *   FUNCTIONS(X)                   X(result type, name, parameters, arguments) for each function to forward
 *   OWN_FUNCTIONS(X)               X(, name, , ) for each that the file forwards itself, through `real` */
#ifndef ENGINE_CLI_LAZY_LIBRARY_H
#define ENGINE_CLI_LAZY_LIBRARY_H
#include "engine/console/terminal.h"

#include <dlfcn.h>
#include <pthread.h>

#define QUOTED(word) #word
#define EXPANDED_AND_QUOTED(word) QUOTED(word)

#define POINTER(result, name, parameters, arguments) __typeof__(SYMBOL(name)) *name;
static struct {
    FUNCTIONS(POINTER) OWN_FUNCTIONS(POINTER)
} real;

static bool loaded;

static void load(void)
{
    void *library = dlopen(LIBRARY_NAME, RTLD_NOW);
#define FIND(result, name, parameters, arguments) \
    &&(real.name = dlsym(library, EXPANDED_AND_QUOTED(SYMBOL(name))))
    loaded = library FUNCTIONS(FIND) OWN_FUNCTIONS(FIND);
    if (!loaded)
        terminal_error(LIBRARY_PURPOSE ": %s", dlerror());
}

/* No function may be called unless this has returned true. */
static bool load_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded;
}

#define FORWARD(result, name, parameters, arguments) \
    result SYMBOL(name) parameters                   \
    {                                                \
        return real.name arguments;                  \
    }
FUNCTIONS(FORWARD)
#endif
