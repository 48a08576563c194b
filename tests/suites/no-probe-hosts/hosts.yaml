apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
spec:
  initContainers:
    - name: proxy
      image: registry.example.com/shop/web:1.4.2
      restartPolicy: Always
      lifecycle:
        preStop:
          tcpSocket:
            host: db.example.com
            port: 5432
  containers:
    - name: web
      image: registry.example.com/shop/web:1.4.2
      livenessProbe:
        httpGet:
          host: admin.example.com
          port: 80
