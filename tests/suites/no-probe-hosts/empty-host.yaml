apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
      livenessProbe:
        httpGet:
          host: ""
          port: 80
