apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  containers:
    - name: latest
      image: nginx:latest
    - name: branch
      image: registry.example.com/web:main
    - name: port
      image: registry.example.com:5000/web
