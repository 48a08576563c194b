# Compares generated programs with opa: see docs/rego.md.
SEED ?= 1
PROGRAMS ?= 20000

.PHONY: fuzz-rego
fuzz-rego: $(BUILD)/tests/differential-driver
	PYTHONDONTWRITEBYTECODE=1 tests/fuzz/differential/compare.py --driver $< --opa $(OPA) --seed $(SEED) --programs $(PROGRAMS)

$(BUILD)/tests/differential-driver: $(call objects,tests/fuzz/differential/driver.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@echo LINK $@
	@$(CC) $(LINK) -o $@ $^ $(LIBRARIES)

# tests/e2e/test_differential.py runs it.
unit-tests: $(BUILD)/tests/differential-driver
