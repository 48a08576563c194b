.PHONY: builtin-table
builtin-table: $(BUILD)/tests/test_builtin_table
	$< --write
