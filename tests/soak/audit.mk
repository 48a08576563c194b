# The audit's long runs. LIBRARY= names a checkout of gatekeeper-library, for the standard workload.
.PHONY: soak-audit
soak: soak-audit
soak-audit:
	@.ci/setup build test
	@$(MAKE) $(SUBMAKE) MODE=release all
	PORTCULLIS_BUILD=build LIBRARY='$(LIBRARY)' PYTHONPATH=tests/cluster $(PYTHON) -m pytest -v -s -rs -p no:cacheprovider \
	    tests/soak/soak_audit.py
