//! The form in which a library lists its functions.

use crate::budget::Budget;
use crate::error::Result;
use crate::value::Val;

/// Gets arguments of the types in its signature, the receiver first. Reading its string arguments once is paid for. It
/// charges for any other work before doing it.
pub(super) type Body = for<'a> fn(&[Val<'a>], &mut Budget) -> Result<Val<'a>>;

/// Signatures, in the notation of `Signature::parse`, and their bodies.
pub(super) type Table = &'static [(&'static str, Body)];
