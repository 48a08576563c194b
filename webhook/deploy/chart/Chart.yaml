apiVersion: v2
name: portcullis
description: Enforces and audits Gatekeeper's ConstraintTemplates and constraints, unchanged.
type: application
version: 0.2.0
appVersion: "0.2.0"
# The registration uses matchConditions. Without them, the fail-closed webhook would take far too much.
kubeVersion: ">=1.28.0-0"
