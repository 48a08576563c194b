# Runs on systems newer than the one that builds: see docs/internals/development.md.
RELEASE ?= trixie

.PHONY: test-distribution test-libmicrohttpd
test-distribution:
	@.ci/setup distribution
	tests/distribution/run '$(RELEASE)'

# The webhook's tests, with the webhook linked to the libmicrohttpd 1.0 that .ci/setup gets from conda-forge.
NEW_HTTP := $(PORTCULLIS_TOOLS)/libmicrohttpd
NEW_HTTP_BUILD := $(BUILD)/libmicrohttpd-1.0
test-libmicrohttpd:
	@.ci/setup build test libmicrohttpd
	@$(MAKE) $(SUBMAKE) all $(NEW_HTTP_BUILD)/portcullis-webhook
	@ln -sf ../portcullis $(NEW_HTTP_BUILD)/portcullis
	@ldd $(NEW_HTTP_BUILD)/portcullis-webhook | grep -F '$(NEW_HTTP)/lib/libmicrohttpd'
	@tests/run --build $(NEW_HTTP_BUILD) --jobs $(JOBS) tests/e2e/webhook/

$(NEW_HTTP_BUILD)/portcullis-webhook: webhook/server/http/http.c $(call objects,webhook/main.c) $(ARCHIVE)
	@mkdir -p $(@D)
	@echo LINK $@
	@$(CC) -std=gnu11 $(C_WARNINGS) -isystem '$(NEW_HTTP)/include' $(INCLUDES) $(LINK) -o $@ $^ \
	    -L'$(NEW_HTTP)/lib' -Wl,-rpath,'$(NEW_HTTP)/lib' $(WEBHOOK_LIBRARIES)

# What `make image` and `make dist` write. The single file takes the command line's tests, but for that of lazy loading.
.PHONY: test-dist test-reproducible
TEST_SHIPPED = PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests/cluster $(PYTHON) -m pytest -p no:cacheprovider
test-dist:
	@[ "$$(id -u)" = 0 ] || { echo 'This needs root, for its chroots.' >&2; false; }
	@.ci/setup test test-dist
	@$(MAKE) --no-print-directory -j1 MODE=release image dist
	@$(MAKE) $(SUBMAKE) $(RELEASE_BUILD)/build/portcullis
	RELEASE_BUILD='$(RELEASE_BUILD)' $(TEST_SHIPPED) $(patsubst %,tests/distribution/dist_%.py,image single_file packages)
	@ln -sf ../portcullis-webhook build/single-file/
	PYTEST_ADDOPTS='-k "not test_libarchive_is_loaded_only"' \
	    tests/run --build build/single-file --jobs $(JOBS) tests/e2e/cli/ tests/e2e/kyverno/

test-reproducible:
	@.ci/setup test test-dist
	@$(MAKE) --no-print-directory MODE=release image
	$(TEST_SHIPPED) tests/distribution/dist_clone.py
