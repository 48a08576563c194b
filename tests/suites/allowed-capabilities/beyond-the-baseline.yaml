apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  initContainers:
    - name: setup
      image: registry.example.com/shop/web:1.4.2
      securityContext:
        capabilities:
          add:
            - NET_ADMIN
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
      securityContext:
        capabilities:
          add:
            - ALL
