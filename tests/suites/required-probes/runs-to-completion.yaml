apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  restartPolicy: Never
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
