/// Small tasks and wide tables allocate much, and from many threads. It asks for no huge pages: on a virtual machine
/// that has been idle, faulting them in can double a run's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // The allocator goes further and forbids them, which users' scripts would inherit.
    #[cfg(target_os = "linux")]
    // SAFETY: this call takes no pointer.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 0usize, 0usize, 0usize, 0usize);
    }
    labbook::cli::main()
}
