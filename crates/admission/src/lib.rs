//! The cluster's admission policies, webhooks and quota.
