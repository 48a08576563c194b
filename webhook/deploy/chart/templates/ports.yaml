{{- /* Makes nothing. Ports that collide would leave a Pod crashing, or Pending for ever. */}}
{{- $taken := dict }}
{{- range $name := empty .Values.audit.enabled | ternary (list "webhook") (list "webhook" "audit") }}
{{- $own := index $.Values $name }}
{{- range $key, $port := pick $own "port" "healthPort" "metricsPort" }}
{{- $address := print ($own.hostNetwork | empty | ternary $name "node") ":" $port }}
{{- with get $taken $address }}
{{- fail (printf "%s and %s.%s are both %v, and would share a network: change one" . $name $key $port) }}
{{- end }}
{{- $_ := set $taken $address (print $name "." $key) }}
{{- end }}
{{- end }}
