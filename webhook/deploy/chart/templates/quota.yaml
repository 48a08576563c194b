{{- if hasPrefix "system-" (.Values.priorityClassName | default "") }}
# GKE admits Pods of a system priority class only where a quota provides for them.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "portcullis.metadata" (list . "portcullis-critical-pods") | nindent 2 }}
spec:
  hard: {pods: "100"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
{{- end }}
