# Rewrites lint's table of Kubernetes' kinds and fields from a real API server.
.PHONY: kinds
kinds:
	@.ci/setup test
	tests/kinds/make-table engine/object/known_kinds.inc
