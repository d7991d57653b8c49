//! Schema text to validator, defaults, merge keys and published documents.
