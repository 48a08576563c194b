{{- if .Values.audit.enabled }}
{{- $own := .Values.audit }}
{{- $args := list "--shutdown-delay=0" }}
{{- if $own.emitEvents }}{{ $args = append $args "--emit-audit-events" }}{{ end }}
{{- if $own.eventsInInvolvedNamespace }}{{ $args = append $args "--audit-events-involved-namespace" }}{{ end }}
{{- if $own.policyReports }}{{ $args = append $args "--emit-policy-reports" }}{{ end }}
{{- include "portcullis.deployment" (dict "root" . "name" "audit" "args" $args) }}
{{- end }}
