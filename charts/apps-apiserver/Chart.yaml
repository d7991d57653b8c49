apiVersion: v2
name: apps-apiserver
description: A Kubernetes aggregated API server that serves Helm charts as kinds
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
