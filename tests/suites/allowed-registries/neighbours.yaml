apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  containers:
    - name: longer
      image: nginx-evil:1
    - name: user
      image: evil/nginx:1
    - name: team
      image: registry.example.com/shopping/web:1
