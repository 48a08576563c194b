apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  initContainers:
    - name: setup
      image: example.org/setup:1
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
