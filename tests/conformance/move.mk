# A move from Gatekeeper, with the library's policies and mutators. LIBRARY= names a checkout of gatekeeper-library.
.PHONY: conformance-move
conformance-move: all
	@.ci/setup test
	@PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests:tests/cluster tests/conformance/library-move $(BUILD) '$(LIBRARY)'
