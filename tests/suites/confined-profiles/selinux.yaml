apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  securityContext:
    seLinuxOptions:
      user: system_u
      role: system_r
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
      securityContext:
        seLinuxOptions:
          type: spc_t
