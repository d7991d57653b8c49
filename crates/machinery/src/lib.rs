//! Kubernetes API conventions: errors, selectors, patches, field ownership and tables.
