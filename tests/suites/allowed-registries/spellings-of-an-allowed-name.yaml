apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  containers:
    - name: bare
      image: nginx:1.29.4
    - name: short
      image: library/nginx
    - name: hub
      image: docker.io/nginx@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
    - name: index
      image: index.docker.io/library/nginx:1@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
    - name: local
      image: localhost:5000/web
    - name: team
      image: registry.example.com/shop/web:1.4.2
