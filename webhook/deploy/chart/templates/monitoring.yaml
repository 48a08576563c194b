{{- with .Values.podMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "portcullis.monitoringMetadata" (list $ "portcullis" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: portcullis
  podMetricsEndpoints:
    - port: metrics
      {{- range $field, $value := omit . "enabled" "labels" }}
      {{- with $value }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
{{- end }}
{{- end }}
{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $own := . }}
{{- $unknown := .disabledAlerts | default list }}
{{- $groups := list }}
{{- range ($.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- $rules := list }}
{{- range .rules }}
{{- $unknown = without $unknown .alert }}
{{- if not (has .alert ($own.disabledAlerts | default list)) }}
{{- $rules = append $rules (set . "labels" (mergeOverwrite .labels ($own.alertLabels | default dict))) }}
{{- end }}
{{- end }}
{{- if $rules }}{{ $groups = append $groups (set . "rules" $rules) }}{{ end }}
{{- end }}
{{- with $unknown }}{{ fail (print "prometheusRule.disabledAlerts: there is no alert " (join " or " .)) }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "portcullis.monitoringMetadata" (list $ "portcullis" .labels) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- end }}
{{- with .Values.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "portcullis.monitoringMetadata" (list $ "portcullis-dashboard" (.labels | default (dict "grafana_dashboard" "1"))) | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  portcullis.json: |
    {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
