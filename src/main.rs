fn main() -> std::process::ExitCode {
    mrflow::cli::main()
}
