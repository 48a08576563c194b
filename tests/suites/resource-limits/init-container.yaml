apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  initContainers:
    - name: setup
      image: registry.example.com/shop/web:1.4.2
      resources:
        limits:
          cpu: 1
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
      resources:
        limits:
          cpu: 1
          memory: 1Gi
