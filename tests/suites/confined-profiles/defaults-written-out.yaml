apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
  annotations:
    owner: shop
    container.apparmor.security.beta.kubernetes.io/web: runtime/default
spec:
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
      securityContext:
        seLinuxOptions:
          user: ""
