apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  securityContext:
    runAsUser: 0
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
      securityContext:
        runAsUser: null
        runAsNonRoot: true
