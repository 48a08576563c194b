# How far costly input goes past its budget: each phase of a review, and then each builtin, or those in BUILTINS=.
PYTHON ?= /usr/bin/python3

.PHONY: soak-budgets
soak: soak-budgets
soak-budgets:
	@.ci/setup build soak
	@$(MAKE) $(SUBMAKE) MODE=release all build/overruns
	PORTCULLIS_BUILD=build $(PYTHON) -m pytest -q -s -p no:cacheprovider tests/soak/soak_budgets.py
	build/overruns $(BUILTINS)

$(BUILD)/overruns: $(call objects,tests/soak/overruns.c) $(ARCHIVE)
	@echo LINK $@
	@$(CC) $(LINK) -o $@ $^ $(LIBRARIES)
