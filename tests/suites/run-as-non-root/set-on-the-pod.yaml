apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  securityContext:
    runAsUser: 1000680000
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
