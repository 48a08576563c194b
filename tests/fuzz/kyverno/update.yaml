spec: {containers: [{image: "!*:latest"}]}
---
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: u
  operation: UPDATE
  namespace: shop
  kind: {group: apps, version: v1, kind: Deployment}
  userInfo: {username: "system:serviceaccount:ci:runner"}
  object: &web
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec: {template: {spec: {containers: [{name: a, image: "a:latest"}]}}}
  oldObject: *web
