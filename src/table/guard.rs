//! Keeps a library's panic on a damaged file from reaching the user.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::base::Diagnostic;

thread_local!(static GUARDED: Cell<bool> = const { Cell::new(false) });

/// Runs a decoder of `format` on this thread, and turns its error or panic into a diagnostic.
pub fn decode<T, E: ToString>(format: &str, decoder: impl FnOnce() -> Result<T, E>) -> Result<T, Diagnostic> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !GUARDED.get() {
                report(panic);
            }
        }));
    });
    let was_guarded = GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decoder));
    GUARDED.set(was_guarded);
    let cause = match outcome {
        Ok(Ok(decoded)) => return Ok(decoded),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it is damaged".to_owned(),
    };
    Err(Diagnostic::failure(format!("not a readable {format} file: {cause}")))
}
