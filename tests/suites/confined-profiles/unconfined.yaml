apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
  annotations:
    container.apparmor.security.beta.kubernetes.io/web: unconfined
spec:
  securityContext:
    seccompProfile:
      type: Unconfined
  initContainers:
    - name: setup
      image: registry.example.com/shop/web:1.4.2
      securityContext:
        appArmorProfile:
          type: Unconfined
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
