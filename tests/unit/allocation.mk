$(BUILD)/tests/test_allocation_failures: WRAPPED := malloc calloc realloc reallocarray strdup vasprintf scandir free \
    bridge_compile bridge_find \
    arena_allocate_slowly arena_allocate_zeroed arena_copy arena_defer arena_format pthread_mutex_lock pthread_mutex_unlock
