//! Text to a syntax tree, within limits.

use cel::IdedExpr;
use cel::common::ast::SourceInfo;

use crate::error::CompileError;

/// cel-go's limit.
const MAX_CODE_POINTS: usize = 100_000;
/// How deep an expression may nest. It bounds the stack that evaluation takes.
pub(crate) const MAX_DEPTH: usize = 96;
/// The generated parser takes up to 200 KiB for each level in a debug build. Only what is touched is ever resident.
const STACK_BYTES: usize = 64 << 20;

pub(crate) fn too_deep() -> CompileError {
    CompileError::new(format!("expression recursion limit exceeded: {MAX_DEPTH}"))
}

/// Parses `source` and hands the tree to `then`, both on a stack that the deepest expression fits.
pub(crate) fn with_tree<T: Send>(
    source: &str,
    then: impl FnOnce(&IdedExpr, &SourceInfo) -> Result<T, CompileError> + Send,
) -> Result<T, CompileError> {
    let size = source.chars().count();
    if size > MAX_CODE_POINTS {
        return Err(CompileError::new(format!(
            "expression code point size exceeds limit: size: {size}, limit {MAX_CODE_POINTS}"
        )));
    }
    let parse = || {
        // The empty environment has no macros: the checker turns those calls into loops itself.
        let parser = cel::Env::default().parser().max_recursion_depth(MAX_DEPTH as u16).error_recovery_limit(4);
        match parser.parse_with_source_info(source) {
            Ok((tree, positions)) => then(&tree, &positions),
            Err(failure) if failure.errors.iter().any(|error| error.msg.contains("Recursion limit")) => Err(too_deep()),
            Err(failure) => Err(match failure.errors.first() {
                Some(first) if first.pos.0 > 0 => {
                    CompileError::at(source, first.pos.0.unsigned_abs(), first.pos.1.unsigned_abs(), &first.msg)
                }
                Some(cel::ParseError { source: Some(cause), .. }) => CompileError::new(cause),
                Some(first) => CompileError::new(&first.msg),
                None => CompileError::new("Syntax error"),
            }),
        }
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, parse);
        thread.map_err(CompileError::new)?.join().map_err(|_| CompileError::new("the parser failed"))?
    })
}
