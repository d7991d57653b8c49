//! The control-plane harness, and the suites that run on it.
