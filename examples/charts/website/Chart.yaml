apiVersion: v2
name: website
description: A web server behind an Ingress
version: 1.0.0
