{{- /* `helm upgrade --reuse-values` gives these templates an older chart's values, so any value may be missing. */}}

{{/* Takes the top context. */}}
{{- define "portcullis.labels" -}}
app.kubernetes.io/name: portcullis
{{- with .Values.labels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Takes the component's name. */}}
{{- define "portcullis.selector" -}}
app.kubernetes.io/name: portcullis
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Takes the top context, and the object's name. */}}
{{- define "portcullis.metadata" -}}
name: {{ index . 1 }}
namespace: {{ (index . 0).Release.Namespace | quote }}
labels:
  {{- include "portcullis.labels" (index . 0) | nindent 2 }}
{{- end }}

{{/* Takes a flag's prefix, and the values that narrow that registration. Gives the flags, as a JSON array. */}}
{{- define "portcullis.scopeFlags" -}}
{{- $prefix := index . 0 }}
{{- $own := index . 1 }}
{{- $flags := list }}
{{- with $own.namespaceSelector }}{{ $flags = append $flags (print $prefix "namespace-selector=" (toRawJson .)) }}{{ end }}
{{- with $own.objectSelector }}{{ $flags = append $flags (print $prefix "object-selector=" (toRawJson .)) }}{{ end }}
{{- range $own.matchConditions }}{{ $flags = append $flags (print $prefix "match-condition=" (toRawJson .)) }}{{ end }}
{{- toJson $flags }}
{{- end }}

{{/* Takes a value that is true by default. Gives "true", or nothing. */}}
{{- define "portcullis.isOn" -}}
{{- if ne (toString .) "false" }}true{{ end }}
{{- end }}

{{/* Takes the top context, the object's name, and further labels for it. */}}
{{- define "portcullis.monitoringMetadata" -}}
{{- $root := index . 0 -}}
name: {{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- toYaml (merge dict (index . 2 | default dict) (include "portcullis.labels" $root | fromYaml)) | nindent 2 }}
{{- end }}

{{/* Takes the top context. Gives the `volumes` and `mounts` for certificates.existingSecret. */}}
{{- define "portcullis.certificateVolume" -}}
{{- with .Values.certificates.existingSecret -}}
volumes: [{name: certificates, secret: {secretName: {{ quote . }}}}]
mounts: [{name: certificates, mountPath: /certs, readOnly: true}]
{{- end }}
{{- end }}

{{/* Takes the top context. Gives the audit's values, with those for export filled in. */}}
{{- define "portcullis.export" -}}
{{- $defaults := dict "connection" "audit-connection" "channel" "audit-channel"
    "exportConnection" (dict "path" "/tmp/violations/topics" "maxAuditResults" 3)
    "exportVolumeMount" (dict "path" "/tmp/violations") "exportVolume" (dict "name" "tmp-violations") }}
{{- toYaml (mergeOverwrite $defaults (deepCopy .Values.audit)) }}
{{- end }}
