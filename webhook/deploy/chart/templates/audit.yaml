{{- if .Values.audit.enabled }}
{{- $own := .Values.audit }}
{{- $args := list "--shutdown-delay=0" }}
{{- if $own.emitEvents }}{{ $args = append $args "--emit-audit-events" }}{{ end }}
{{- if $own.eventsInInvolvedNamespace }}{{ $args = append $args "--audit-events-involved-namespace" }}{{ end }}
{{- if $own.policyReports }}{{ $args = append $args "--emit-policy-reports" }}{{ end }}
{{- with $own.policyReportAPI }}{{ $args = append $args (print "--policy-report-api=" .) }}{{ end }}
{{- /* It offers the certificate to Providers. */}}
{{- if .Values.certificates.existingSecret }}{{ $args = append $args "--disable-cert-rotation" }}{{ end }}
{{- $parts := dict "root" . "name" "audit" "tlsSecret" .Values.certificates.existingSecret }}
{{- if .Values.enableViolationExport }}
{{- $args = concat $args (list "--enable-violation-export" (print "--audit-connection=" $own.connection) (print "--audit-channel=" $own.channel)) }}
{{- $volume := deepCopy $own.exportVolume }}
{{- if not (omit $volume "name") }}{{ $_ := set $volume "emptyDir" dict }}{{ end }}
{{- $_ := set $parts "export" (dict "volume" $volume "path" $own.exportVolumeMount.path "sidecar" $own.exportSidecar) }}
{{- end }}
{{- include "portcullis.deployment" (set $parts "args" $args) }}
{{- end }}
