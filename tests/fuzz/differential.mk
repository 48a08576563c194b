# Compares generated programs with opa: see docs/internals/development.md.
SEED ?= 1
PROGRAMS ?= 20000

.PHONY: fuzz-rego
fuzz-rego: $(BUILD)/tests/differential-driver
	PYTHONDONTWRITEBYTECODE=1 tests/fuzz/differential/compare.py --driver $< --opa $(OPA) --seed $(SEED) --programs $(PROGRAMS)

$(BUILD)/tests/differential-driver: $(call objects,tests/fuzz/differential/driver.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@echo LINK $@
	@$(CC) $(LINK) -o $@ $^ $(LIBRARIES)

# tests/e2e/tooling/test_rego_fuzzer.py runs it.
unit-tests: $(BUILD)/tests/differential-driver
