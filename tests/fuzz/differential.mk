# Compares generated programs with opa: see docs/internals/development.md.
SEED ?= 1
PROGRAMS ?= 20000

.PHONY: fuzz-rego
fuzz-rego: $(BUILD)/tests/differential-driver
	PYTHONDONTWRITEBYTECODE=1 tests/fuzz/differential/compare.py --driver $< --opa $(OPA) --seed $(SEED) --programs $(PROGRAMS)

.PHONY: fuzz-refusals
fuzz-refusals: $(BUILD)/portcullis
	PYTHONDONTWRITEBYTECODE=1 tests/fuzz/differential/refusals.py --portcullis $< --opa $(OPA) --seed $(SEED) --programs $(PROGRAMS)

$(BUILD)/tests/differential-driver: $(call objects,tests/fuzz/differential/driver.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@echo LINK $@
	@$(CC) $(LINK) -o $@ $^ $(LIBRARIES)

# tests/e2e/tooling/test_rego_fuzzer.py runs it.
unit-tests: $(BUILD)/tests/differential-driver

# The same for CEL, with a real API server.
EXPRESSIONS ?= 20000

.PHONY: fuzz-cel-oracle
fuzz-cel-oracle: $(BUILD)/portcullis
	@.ci/setup test
	SEED=$(SEED) EXPRESSIONS=$(EXPRESSIONS) PORTCULLIS_BUILD=$(BUILD) PYTHONDONTWRITEBYTECODE=1 \
	    $(or $(PYTHON),/usr/bin/python3) -m pytest -q -s -p no:cacheprovider tests/cluster/test_cel_oracle.py
