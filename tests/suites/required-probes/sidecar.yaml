apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  initContainers:
    - name: setup
      image: registry.example.com/shop/web:1.4.2
    - name: proxy
      image: registry.example.com/shop/web:1.4.2
      restartPolicy: Always
      readinessProbe:
        tcpSocket:
          port: 80
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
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
