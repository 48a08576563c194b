{{- if .Values.audit.enabled }}
{{- $own := .Values.audit }}
{{- $args := list "--shutdown-delay=0" }}
{{- if $own.emitEvents }}{{ $args = append $args "--emit-audit-events" }}{{ end }}
{{- if $own.eventsInInvolvedNamespace }}{{ $args = append $args "--audit-events-involved-namespace" }}{{ end }}
{{- if $own.policyReports }}{{ $args = append $args "--emit-policy-reports" }}{{ end }}
{{- with $own.policyReportAPI }}{{ $args = append $args (print "--policy-report-api=" .) }}{{ end }}
{{- $parts := dict "root" . "name" "audit" "volumes" list "mounts" list }}
{{- /* It offers the serving certificate to Providers, if it may read Secrets anyway. */}}
{{- $readsSecrets := false }}
{{- range .Values.rbac.read }}
{{- if and (or (has "" .apiGroups) (has "*" .apiGroups)) (or (has "secrets" .resources) (has "*" .resources)) }}
{{- $readsSecrets = true }}
{{- end }}
{{- end }}
{{- if or .Values.certificates.existingSecret (not $readsSecrets) }}{{ $args = append $args "--disable-cert-rotation" }}{{ end }}
{{- if $readsSecrets }}{{ $_ := mergeOverwrite $parts (include "portcullis.certificateVolume" . | fromYaml) }}{{ end }}
{{- if .Values.enableViolationExport }}
{{- $export := include "portcullis.export" . | fromYaml }}
{{- $args = concat $args (list "--enable-violation-export" (print "--audit-connection=" $export.connection) (print "--audit-channel=" $export.channel)) }}
{{- $volume := $export.exportVolume }}
{{- if not (omit $volume "name") }}{{ $_ := set $volume "emptyDir" dict }}{{ end }}
{{- $_ := set $parts "volumes" (append $parts.volumes $volume) }}
{{- $_ := set $parts "mounts" (append $parts.mounts (dict "name" $volume.name "mountPath" $export.exportVolumeMount.path)) }}
{{- $_ := set $parts "sidecar" $own.exportSidecar }}
{{- end }}
{{- include "portcullis.deployment" (set $parts "args" $args) }}
{{- end }}
