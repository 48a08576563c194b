apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  securityContext:
    runAsNonRoot: true
  initContainers:
    - name: setup
      image: registry.example.com/shop/web:1.4.2
      securityContext:
        runAsNonRoot: false
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
      securityContext:
        runAsUser: 0
