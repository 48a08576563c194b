apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
      ports:
        - containerPort: 8080
          hostPort: 9101
