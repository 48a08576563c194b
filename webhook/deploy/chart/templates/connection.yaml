{{- if .Values.enableViolationExport }}
{{- $own := include "portcullis.export" . | fromYaml }}
{{- $backend := hasKey .Values "exportBackend" | ternary .Values.exportBackend "disk" | default "" | lower }}
{{- if not $own.enabled }}{{ fail "enableViolationExport needs audit.enabled" }}{{ end }}
{{- if not (has $backend (list "" "disk")) }}
{{- fail (printf "exportBackend: %s is not supported: use disk, with an audit.exportSidecar that publishes the files" $backend) }}
{{- end }}
{{- if $backend }}
{{- if not (hasPrefix (print (clean $own.exportVolumeMount.path) "/") (print (clean $own.exportConnection.path) "/")) }}
{{- fail "audit.exportConnection.path must be inside audit.exportVolumeMount.path, as nothing else can be written" }}
{{- end }}
apiVersion: connection.gatekeeper.sh/v1alpha1
kind: Connection
metadata:
  {{- include "portcullis.metadata" (list . (quote $own.connection)) | nindent 2 }}
spec:
  driver: disk
  config:
    {{- toYaml $own.exportConnection | nindent 4 }}
{{- end }}
{{- end }}
