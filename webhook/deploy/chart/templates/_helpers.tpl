{{- define "portcullis.labels" -}}
app.kubernetes.io/name: portcullis
{{- end }}

{{/* Takes the component's name. */}}
{{- define "portcullis.selector" -}}
app.kubernetes.io/name: portcullis
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Takes the top context, and the object's name. */}}
{{- define "portcullis.metadata" -}}
name: {{ index . 1 }}
namespace: {{ (index . 0).Release.Namespace }}
labels:
  {{- include "portcullis.labels" . | nindent 2 }}
{{- end }}

{{/* Takes root (the top context), name (webhook or audit), args, and tlsSecret and export if there are those
volumes to mount. */}}
{{- define "portcullis.deployment" -}}
{{- $values := .root.Values }}
{{- $own := index $values .name -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "portcullis.metadata" (list .root (print "portcullis-" .name)) | nindent 2 }}
spec:
  replicas: {{ $own.replicas }}
  selector:
    matchLabels:
      {{- include "portcullis.selector" .name | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "portcullis.selector" .name | nindent 8 }}
      {{- with $own.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: portcullis
      {{- with $values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- if $own.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $own.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $own.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "portcullis.selector" .name | nindent 14 }}
      terminationGracePeriodSeconds: 60
      securityContext:
        {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
        {{- toYaml (mergeOverwrite $restricted ($own.podSecurityContext | default dict)) | nindent 8 }}
      containers:
        - name: portcullis
          image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default .root.Chart.AppVersion | toString) | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            - --operation={{ .name }}
            {{- if not $values.disableMutation }}
            - --operation={{ ternary "mutation-webhook" "mutation-status" (eq .name "webhook") }}
            {{- end }}
            - --health-addr=:{{ $own.healthPort }}
            - --prometheus-port={{ $own.metricsPort }}
            - --log-level={{ $values.logLevel }}
            {{- if $values.expandWorkloads }}
            - --expand-workloads
            {{- end }}
            {{- if ($values.kyverno).enabled }}
            - --enable-kyverno
            {{- with $values.kyverno.exceptionNamespace }}
            - {{ print "--exception-namespace=" . | quote }}
            {{- end }}
            {{- end }}
            {{- if $values.preferCEL }}
            - --enable-k8s-native-validation=true
            {{- end }}
            {{- if $values.generateVAPs }}
            - --default-create-vap-for-templates=true
            - --default-create-vap-binding-for-constraints=true
            {{- end }}
            {{- if eq (toString $values.enableExternalData) "false" }}
            - --enable-external-data=false
            {{- end }}
            {{- if hasKey $values "externaldataProviderResponseCacheTTL" }}
            - {{ print "--external-data-provider-response-cache-ttl=" $values.externaldataProviderResponseCacheTTL | quote }}
            {{- end }}
            {{- range $values.disabledBuiltins }}
            - {{ print "--disable-opa-builtin=" . | quote }}
            {{- end }}
            {{- range concat .args $own.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            {{- with $own.port }}
            - {name: admission, containerPort: {{ . }}}
            {{- end }}
            - {name: health, containerPort: {{ $own.healthPort }}}
            - {name: metrics, containerPort: {{ $own.metricsPort }}}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          resources:
            {{- toYaml $own.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- if or .tlsSecret .export }}
          volumeMounts:
        {{- if .tlsSecret }}
            - {name: certificates, mountPath: /certs, readOnly: true}
        {{- end }}
        {{- with .export }}
            - {name: {{ quote .volume.name }}, mountPath: {{ quote .path }}}
        {{- with .sidecar }}
        {{- toYaml (list .) | nindent 8 }}
        {{- end }}
        {{- end }}
      volumes:
        {{- with .tlsSecret }}
        - name: certificates
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- with .export }}
        {{- toYaml (list .volume) | nindent 8 }}
        {{- end }}
      {{- end }}
{{- end }}
