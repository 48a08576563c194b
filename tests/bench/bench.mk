# The table of docs/reference/performance.md. docs/internals/benchmarks.md describes LIBRARY, KYVERNO_LIBRARY, GATOR, GATEKEEPER and ROWS.
PYTHON ?= /usr/bin/python3
option = $(if $(2),--$(1) '$(2)')

.PHONY: bench
bench:
	@.ci/setup build bench test
	@$(MAKE) $(SUBMAKE) MODE=release all build/empty_handler build/bench-formats build/bench-edits \
	    $(RELEASE_BUILD)/build/portcullis >&2
	@PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests:tests/cluster $(PYTHON) tests/bench/run --build build \
	    --release '$(RELEASE_BUILD)/build' \
	    $(call option,library,$(LIBRARY)) $(call option,kyverno-library,$(KYVERNO_LIBRARY)) \
	    $(call option,gator,$(GATOR)) $(call option,gatekeeper,$(GATEKEEPER)) $(ROWS)

$(BUILD)/empty_handler: $(call objects,tests/bench/empty_handler.c) $(ARCHIVE)
	@echo LINK $@
	@$(CC) $(LINK) -o $@ $^ $(WEBHOOK_LIBRARIES)

# The readers alone. WORKLOAD is a folder that `tests/conformance/make-workload FOLDER --yaml` wrote.
.PHONY: bench-formats
bench-formats: $(BUILD)/bench-formats
	$< $(WORKLOAD)/cluster.yaml $(WORKLOAD)/reviews.jsonl

$(BUILD)/bench-formats: $(call objects,tests/bench/formats.c) $(ARCHIVE)
	@echo LINK $@
	@$(CC) $(LINK_PROGRAM) -o $@ $^ $(LIBRARIES)

$(BUILD)/bench-edits: $(call objects,tests/bench/edits.c) $(ARCHIVE)
	@echo LINK $@
	@$(CC) $(LINK_PROGRAM) -o $@ $^ $(LIBRARIES)
