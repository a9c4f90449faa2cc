//! The fuzzer. `LABBOOK_FUZZ` names its target; `fuzz/run` builds and starts it.
#![no_main]

mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<targets::Target> = LazyLock::new(|| {
    let name = std::env::var("LABBOOK_FUZZ").unwrap_or_default();
    targets::ALL.iter().find(|(known, _)| *known == name).expect("LABBOOK_FUZZ names a target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET(bytes);
});
