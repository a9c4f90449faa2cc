fn main() -> std::process::ExitCode {
    labbook::cli::main()
}
