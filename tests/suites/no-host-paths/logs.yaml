apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  volumes:
    - name: logs
      hostPath:
        path: /var/log
    - name: pods
      hostPath:
        path: /var/log/pods
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
