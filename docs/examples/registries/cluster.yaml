# A small cluster. Four Pods outside the platform's namespace break the policy.
apiVersion: v1
kind: Namespace
metadata:
  name: billing
---
apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: v1
kind: Namespace
metadata:
  name: search
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {image-policy: enforce}
---
apiVersion: v1
kind: Pod
metadata: {name: invoices, namespace: billing}
spec:
  containers:
    - {name: invoices, image: "registry.example.com/invoices:4.2"}
---
apiVersion: v1
kind: Pod
metadata: {name: agent, namespace: platform}
spec:
  containers:
    - {name: agent, image: "vendor.example.org/agent:7"}
---
apiVersion: v1
kind: Pod
metadata: {name: indexer, namespace: search}
spec:
  containers:
    - {name: indexer, image: "registry.example.com.evil.test/indexer:1.0"}
---
apiVersion: v1
kind: Pod
metadata: {name: query, namespace: search}
spec:
  initContainers:
    - {name: prepare, image: "busybox:1.37"}
  containers:
    - {name: query, image: "mirror.example.com/query:3.1"}
---
apiVersion: v1
kind: Pod
metadata: {name: cart, namespace: shop}
spec:
  containers:
    - {name: cart, image: "registry.example.com/cart:2.0"}
---
apiVersion: v1
kind: Pod
metadata: {name: front, namespace: shop}
spec:
  containers:
    - {name: front, image: "nginx:1.29.4"}
---
apiVersion: v1
kind: Pod
metadata: {name: sessions, namespace: shop}
spec:
  containers:
    - {name: sessions, image: "images.example.net/redis:8"}
