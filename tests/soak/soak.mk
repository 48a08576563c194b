# The webhook's long runs. LIBRARY= names a checkout of gatekeeper-library, for the standard workload.
PYTHON ?= /usr/bin/python3

.PHONY: soak soak-webhook
soak: soak-webhook
	@$(MAKE) --no-print-directory fuzz-admission SECONDS=600

soak-webhook:
	@.ci/setup build soak
	@$(MAKE) $(SUBMAKE) MODE=release all
	@$(MAKE) $(SUBMAKE) MODE=thread build/thread/portcullis-webhook
	PORTCULLIS_BUILD=build LIBRARY='$(LIBRARY)' $(PYTHON) -m pytest -v -s -p no:cacheprovider tests/soak/soak_webhook.py
