//! The operator's tool for ApplicationDefinitions.
