$(BUILD)/tests/webhook/controller/test_run_writer: WRAPPED := flock
