{{/* Takes the top context, and the component's name. Gives the flags that both components have, as a JSON array. */}}
{{- define "portcullis.commonFlags" -}}
{{- $values := (index . 0).Values }}
{{- $name := index . 1 }}
{{- $own := index $values $name }}
{{- $flags := list (print "--operation=" $name) }}
{{- if not $values.disableMutation }}
{{- $flags = append $flags (print "--operation=" (ternary "mutation-webhook" "mutation-status" (eq $name "webhook"))) }}
{{- end }}
{{- $flags = append $flags (print "--health-addr=:" $own.healthPort) }}
{{- $flags = append $flags (print "--prometheus-port=" $own.metricsPort) }}
{{- $flags = append $flags (print "--log-level=" $values.logLevel) }}
{{- if $values.shadow }}{{ $flags = append $flags "--shadow" }}{{ end }}
{{- if $values.expandWorkloads }}{{ $flags = append $flags "--expand-workloads" }}{{ end }}
{{- if ($values.kyverno).enabled }}
{{- $flags = append $flags "--enable-kyverno" }}
{{- with $values.kyverno.exceptionNamespace }}{{ $flags = append $flags (print "--exception-namespace=" .) }}{{ end }}
{{- end }}
{{- if $values.preferCEL }}{{ $flags = append $flags "--enable-k8s-native-validation=true" }}{{ end }}
{{- if $values.generateVAPs }}
{{- $flags = concat $flags (list "--default-create-vap-for-templates=true" "--default-create-vap-binding-for-constraints=true") }}
{{- end }}
{{- if not (include "portcullis.isOn" $values.enableExternalData) }}{{ $flags = append $flags "--enable-external-data=false" }}{{ end }}
{{- $lifetime := $values.externaldataProviderResponseCacheTTL }}
{{- $flags = append $flags (print "--external-data-provider-response-cache-ttl=" (ternary "3m" $lifetime (kindIs "invalid" $lifetime))) }}
{{- range $values.disabledBuiltins }}{{ $flags = append $flags (print "--disable-opa-builtin=" .) }}{{ end }}
{{- toJson $flags }}
{{- end }}

{{/* Takes root (the top context), name (webhook or audit), args, and any of volumes, mounts and sidecar. */}}
{{- define "portcullis.deployment" -}}
{{- $values := .root.Values }}
{{- $own := index $values .name }}
{{- $selector := include "portcullis.selector" .name | fromYaml }}
{{- $tag := $values.image.tag | default .root.Chart.AppVersion }}
{{- /* A new Pod can have a node's ports only once the old one has let them go. */}}
{{- $inPlace := dict "type" "RollingUpdate" "rollingUpdate" (dict "maxSurge" 0 "maxUnavailable" 1) }}
{{- $spread := dict "topologyKey" "kubernetes.io/hostname" "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "portcullis.metadata" (list .root (print "portcullis-" .name)) | nindent 2 }}
spec:
  replicas: {{ toJson $own.replicas }}
  {{- with $own.strategy | default (and $own.hostNetwork $inPlace) }}
  strategy:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "portcullis.selector" .name | nindent 6 }}
  template:
    metadata:
      labels:
        {{- toYaml (mergeOverwrite dict ($values.labels | default dict) ($own.podLabels | default dict) $selector) | nindent 8 }}
      {{- with $own.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ eq .name "audit" | ternary "portcullis-audit" "portcullis" }}
      {{- with $values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- if $own.hostNetwork }}
      hostNetwork: true
      # Or a Provider's Service has no address.
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" }}
      {{- with index $own $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range $own.topologySpreadConstraints | default (list $spread) }}
        {{- $selected := hasKey . "labelSelector" | ternary . (merge (dict "labelSelector" (dict "matchLabels" $selector)) .) }}
        {{- toYaml (list $selected) | nindent 8 }}
        {{- end }}
      terminationGracePeriodSeconds: 60
      securityContext:
        {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
        {{- toYaml (mergeOverwrite $restricted ($own.podSecurityContext | default dict)) | nindent 8 }}
      containers:
        - name: portcullis
          image: {{ printf "%s:%s" $values.image.repository (kindIs "string" $tag | ternary $tag (toJson $tag)) | quote }}
          {{- with $values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          args:
            {{- /* A kubelet expands $(NAME), and makes $ of $$. Only extraArgs are meant for that. */}}
            {{- range concat (include "portcullis.commonFlags" (list .root .name) | fromJsonArray) .args }}
            - {{ replace "$" "$$" . | quote }}
            {{- end }}
            {{- range $own.extraArgs }}
            - {{ kindIs "string" . | ternary . (toJson .) | quote }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- with $own.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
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
            {{- $confined := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
            {{- toYaml (mergeOverwrite $confined ($own.securityContext | default dict)) | nindent 12 }}
          {{- with concat (.mounts | default list) ($own.extraVolumeMounts | default list) }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
        {{- with .sidecar }}
        {{- toYaml (list .) | nindent 8 }}
        {{- end }}
      {{- with concat (.volumes | default list) ($own.extraVolumes | default list) }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
