{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- if or $.Values.webhook.hostNetwork $.Values.audit.hostNetwork }}
{{- fail "networkPolicy.enabled: most networks apply no NetworkPolicy to a Pod that has hostNetwork; use the nodes' firewall" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "portcullis.metadata" (list $ "portcullis") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: portcullis
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [webhook, audit]}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- range $port, $peers := dict "admission" .admissionFrom "health" nil "metrics" .metricsFrom }}
    - ports: [{port: {{ $port }}}]
      {{- with $peers }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  egress:
    {{- toYaml (.egress | default (list dict)) | nindent 4 }}
{{- end }}
{{- end }}
