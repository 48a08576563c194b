# WORKLOAD is a folder that `tests/conformance/make-workload LIBRARY FOLDER --yaml` wrote.
.PHONY: bench-formats
bench-formats: $(BUILD)/bench-formats
	$< $(WORKLOAD)/reviews.jsonl $(WORKLOAD)/cluster.yaml

$(BUILD)/bench-formats: $(call objects,tests/bench/formats.c) $(ARCHIVE)
	$(CC) $(LINK) $(LTO) -o $@ $^ $(LIBRARIES)
