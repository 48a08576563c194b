apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: copy
  namespace: shop
spec:
  rules:
    - host: shop.example.com
