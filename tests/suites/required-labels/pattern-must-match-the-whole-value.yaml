apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    team: Shop team
    purpose: test
