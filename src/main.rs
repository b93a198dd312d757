fn main() -> std::process::ExitCode {
    git_lease::cli::main()
}
