//! ApplicationDefinition, Application, and the mapping to a HelmRelease.
