apiVersion: apps.example.io/v1alpha1
kind: Website
metadata:
  name: shop
spec:
  host: shop.example.com
  image:
    tag: "2.4"
