{{- $own := .Values.webhook }}
{{- $secret := .Values.certificates.existingSecret }}
{{- $args := list (print "--port=" $own.port) (print "--failure-policy=" $own.failurePolicy) (print "--webhook-timeout=" $own.timeoutSeconds "s") }}
{{- range $own.exemptNamespaces }}{{ $args = append $args (print "--exempt-namespace=" .) }}{{ end }}
{{- range .Values.excludedNamespaces }}{{ $args = append $args (print "--exclude-namespace=" .) }}{{ end }}
{{- $args = concat $args (include "portcullis.scopeFlags" (list "--" $own) | fromJsonArray) }}
{{- with and (not .Values.disableMutation) .Values.mutation }}
{{- $args = concat $args (include "portcullis.scopeFlags" (list "--mutation-" .) | fromJsonArray) }}
{{- if ne (.failurePolicy | default "Ignore") "Ignore" }}{{ $args = append $args (print "--mutation-failure-policy=" .failurePolicy) }}{{ end }}
{{- with .timeoutSeconds }}{{ $args = append $args (print "--mutation-timeout=" . "s") }}{{ end }}
{{- if ne (.reinvocationPolicy | default "Never") "Never" }}{{ $args = append $args (print "--mutation-reinvocation-policy=" .reinvocationPolicy) }}{{ end }}
{{- end }}
{{- if $own.enableDeleteOperations }}{{ $args = append $args "--enable-delete-operations" }}{{ end }}
{{- if $own.enableConnectOperations }}{{ $args = append $args "--enable-connect-operations" }}{{ end }}
{{- if $own.logDenies }}{{ $args = append $args "--log-denies" }}{{ end }}
{{- if not (include "portcullis.isOn" $own.auditAnnotations) }}{{ $args = append $args "--audit-annotations=false" }}{{ end }}
{{- if .Values.logMutations }}{{ $args = append $args "--log-mutations" }}{{ end }}
{{- if .Values.mutationAnnotations }}{{ $args = append $args "--mutation-annotations" }}{{ end }}
{{- if $own.emitEvents }}{{ $args = append $args "--emit-admission-events" }}{{ end }}
{{- if $own.eventsInInvolvedNamespace }}{{ $args = append $args "--admission-events-involved-namespace" }}{{ end }}
{{- if $secret }}{{ $args = append $args "--disable-cert-rotation" }}{{ end }}
{{- include "portcullis.deployment" (merge (dict "root" . "name" "webhook" "args" $args) (include "portcullis.certificateVolume" . | fromYaml)) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "portcullis.metadata" (list . "portcullis-webhook") | nindent 2 }}
spec:
  selector:
    {{- include "portcullis.selector" "webhook" | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: admission}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "portcullis.metadata" (list . "portcullis-webhook") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "portcullis.selector" "webhook" | nindent 6 }}
{{- if not $secret }}
---
# The leader fills this in.
apiVersion: v1
kind: Secret
metadata:
  {{- include "portcullis.metadata" (list . "portcullis-webhook-server-cert") | nindent 2 }}
{{- end }}
---
# The leader fills in the webhooks, from the constraints. It may not create this object, so deleting it turns
# admission off until it is applied again.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: portcullis
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
  annotations:
    {{- toYaml (merge (dict "admissions.enforcer/disabled" "true") (.Values.certificates.registrationAnnotations | default dict)) | nindent 4 }}
{{- if not .Values.disableMutation }}
---
# Likewise from the mutators. It gets its authorities from the one above, and goes when that does.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: portcullis
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
  annotations:
    admissions.enforcer/disabled: "true"
{{- end }}
