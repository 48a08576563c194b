apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  hostNetwork: true
  hostPID: true
  hostIPC: true
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
