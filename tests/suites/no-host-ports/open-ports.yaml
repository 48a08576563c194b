apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  initContainers:
    - name: setup
      image: registry.example.com/shop/web:1.4.2
      ports:
        - containerPort: 8080
          hostPort: 80
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
      ports:
        - containerPort: 8080
          hostPort: 9100
