# Rewrites the tables of Kubernetes' kinds, fields and defaults from a real API server.
.PHONY: kinds
kinds:
	@.ci/setup test
	tests/kinds/make-table engine/object/known_kinds.inc engine/object/known_fields.inc
	PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests:tests/cluster tests/kinds/make-defaults engine/object/server_fields.inc
