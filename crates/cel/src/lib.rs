//! Kubernetes' CEL environment, for schema rules and admission.
