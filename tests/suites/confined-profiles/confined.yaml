apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
  annotations:
    container.apparmor.security.beta.kubernetes.io/web: localhost/web
spec:
  securityContext:
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
      securityContext:
        appArmorProfile:
          type: Localhost
          localhostProfile: web
        seLinuxOptions:
          type: container_t
          level: s0:c1
