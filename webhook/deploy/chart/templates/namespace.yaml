{{- /* Helm 3 cannot take over the namespace that --create-namespace makes, nor Helm 4 one that was there before. */}}
{{- $stored := lookup "v1" "Namespace" "" .Release.Namespace }}
{{- $owner := dig "metadata" "annotations" "meta.helm.sh/release-name" "" $stored }}
{{- $isNew := and (not $stored) (semverCompare ">=4.0.0-0" .Capabilities.HelmVersion.Version) }}
{{- if and .Values.podSecurityLevel (hasPrefix "portcullis" .Release.Namespace) (or $isNew (eq $owner .Release.Name)) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace }}
  annotations:
    helm.sh/resource-policy: keep
  {{- if not (or .Values.webhook.hostNetwork .Values.audit.hostNetwork) }}
  labels:
    pod-security.kubernetes.io/enforce: {{ .Values.podSecurityLevel }}
  {{- end }}
{{- end }}
