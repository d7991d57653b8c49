//! A Kubernetes aggregated API server that serves Helm charts as kinds.
