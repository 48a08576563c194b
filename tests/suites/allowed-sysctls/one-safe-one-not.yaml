apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  securityContext:
    sysctls:
      - name: net.ipv4.tcp_syncookies
        value: '1'
      - name: net.core.somaxconn
        value: '1024'
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
