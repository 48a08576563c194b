# An UPDATE that adds an ephemeral container with several faults to a Pod that had none.
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: 8d1e6c52-3f0b-4a57-9c1d-5b7a2e4f6a01
  kind:
    group: ''
    version: v1
    kind: Pod
  resource:
    group: ''
    version: v1
    resource: pods
  subResource: ephemeralcontainers
  name: web
  namespace: shop
  operation: UPDATE
  userInfo:
    username: developer@example.com
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: web
      namespace: shop
    spec:
      containers:
        - name: web
          image: registry.example.com/shop/web:1.4.2
          securityContext:
            runAsNonRoot: true
          resources:
            limits:
              cpu: 500m
              memory: 256Mi
          readinessProbe:
            httpGet:
              path: /ready
              port: 8080
          livenessProbe:
            httpGet:
              path: /live
              port: 8080
      ephemeralContainers:
        - name: debug
          image: busybox
          securityContext:
            privileged: true
            runAsUser: 0
            capabilities:
              add:
                - SYS_PTRACE
            seccompProfile:
              type: Unconfined
  oldObject:
    apiVersion: v1
    kind: Pod
    metadata:
      name: web
      namespace: shop
    spec:
      containers:
        - name: web
          image: registry.example.com/shop/web:1.4.2
          securityContext:
            runAsNonRoot: true
          resources:
            limits:
              cpu: 500m
              memory: 256Mi
          readinessProbe:
            httpGet:
              path: /ready
              port: 8080
          livenessProbe:
            httpGet:
              path: /live
              port: 8080
