apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  containers:
    - name: suffix
      image: registry.example.com.evil.test/web:1
    - name: path
      image: evil.test/registry.example.com/web:1
    - name: port
      image: registry.example.com:5000/web:1
    - name: no-slash
      image: registry.example.com:1
