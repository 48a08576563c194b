# The long runs in a cluster. SEED= and MINUTES= are for the chaos.
.PHONY: soak-cluster
soak: soak-cluster
soak-cluster:
	@.ci/setup build test
	@$(MAKE) $(SUBMAKE) MODE=release all
	PORTCULLIS_BUILD=build SEED='$(SEED)' MINUTES='$(MINUTES)' PYTHONPATH=tests/cluster $(PYTHON) -m pytest -v -s -rs \
	    -p no:cacheprovider tests/soak/soak_cluster.py tests/soak/soak_chaos.py
