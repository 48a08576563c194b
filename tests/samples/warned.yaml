# Its image is not from an approved registry, which the starter constraints warn about.
apiVersion: v1
kind: Pod
metadata:
  name: proxy
  namespace: shop
spec:
  containers:
    - name: web
      image: nginx:1.29.4
      securityContext:
        runAsNonRoot: true
      resources:
        limits:
          cpu: 500m
          memory: 256Mi
      readinessProbe:
        httpGet:
          path: /ready
          port: 8080
      livenessProbe:
        httpGet:
          path: /live
          port: 8080
