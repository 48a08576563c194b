apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  volumes:
    - name: sibling
      hostPath:
        path: /var/logs
    - name: climbing
      hostPath:
        path: /var/log/../../etc
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
