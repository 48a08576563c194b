OPA ?= opa

.PHONY: confirm-rego
confirm-rego:
	tests/rego/confirm.py --opa $(OPA)
