# The functions for which a test has a stand-in: see tests/support/stand_in.h.
$(BUILD)/tests/engine/test_allocation_failures: WRAPPED := malloc calloc realloc reallocarray strdup vasprintf \
    __vasprintf_chk scandir free bridge_compile bridge_find \
    arena_allocate_slowly arena_allocate_zeroed arena_copy arena_defer arena_format pthread_mutex_lock pthread_mutex_unlock
$(BUILD)/tests/webhook/controller/test_stored: WRAPPED := kube_informer_start kube_informer_stop kube_informer_store \
    kube_informer_selection server_get_settings server_get_metrics policy_counts_note_load

.PHONY: builtin-table
builtin-table: $(BUILD)/tests/rego/builtins/test_builtin_table
	$< --write

OPA ?= opa

.PHONY: confirm-rego
confirm-rego:
	tests/cases/rego/confirm.py --opa $(OPA)
