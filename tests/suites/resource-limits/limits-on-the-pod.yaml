apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  resources:
    limits:
      cpu: 1
      memory: 16Gi
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
