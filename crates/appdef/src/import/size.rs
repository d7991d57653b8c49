//! Whether the host can store a definition.

use anyhow::Result;

use super::Shape;
use crate::definition::{STORABLE_BYTES, stored_size};
use crate::{finding, terminal};

/// Client-side apply keeps a copy of the object in an annotation, and annotations share this much.
pub const CLIENT_SIDE_APPLY: usize = 256 << 10;

/// Refuses a definition that is too large, and says how to apply one that is large.
pub fn check(json: &str, shape: &Shape) -> Result<()> {
    let size = stored_size(json);
    let kibibytes = size.div_ceil(1024);
    if size > STORABLE_BYTES {
        let way_out = match (shape.drop_descriptions, shape.compact) {
            (false, false) => "try --compact, or --drop-descriptions; neither changes what is accepted",
            (false, true) => "try --drop-descriptions, which does not change what is accepted",
            (true, _) => "cut the schema down to the values that tenants need, and import that with --expose",
        };
        let limit = STORABLE_BYTES / 1024;
        return Err(finding!("the definition is too large for the host, at {kibibytes} KiB of {limit}: {way_out}"));
    }
    // The server keeps an annotation of its own there.
    if size + 4096 > CLIENT_SIDE_APPLY {
        terminal::warning(format_args!(
            "at {kibibytes} KiB the definition is too large for client-side apply: use `kubectl apply --server-side`"
        ));
    }
    Ok(())
}
