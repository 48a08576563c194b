# The program through which test_kube_client.py drives engine/kube.
unit-tests: $(BUILD)/tests/kube_tool
$(BUILD)/tests/kube_tool: $(BUILD)/objects/tests/cluster/kube_tool.o $(ARCHIVE)
	@mkdir -p $(@D)
	@echo LINK $@
	@$(CC) $(LINK) -o $@ $^ $(LIBRARIES)
