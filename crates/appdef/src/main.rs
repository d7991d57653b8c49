//! `kubectl appdef`.

fn main() -> std::process::ExitCode {
    kubectl_appdef::main()
}
