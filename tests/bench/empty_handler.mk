$(BUILD)/empty_handler: $(BUILD)/objects/tests/bench/empty_handler.o $(ARCHIVE)
	@echo LINK $@
	@$(CC) $(LINK) -o $@ $^ $(WEBHOOK_LIBRARIES)
