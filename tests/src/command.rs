//! Short-lived programs: kubectl, helm and kubectl-appdef.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

/// A command that is not run yet.
#[must_use]
pub struct Run {
    /// The command, for what the methods here do not cover, such as reading its output while it runs.
    pub command: Command,
    stdin: Vec<u8>,
}

impl Run {
    /// Wraps a command.
    pub fn new(command: Command) -> Self {
        Self { command, stdin: Vec::new() }
    }

    /// Adds arguments.
    pub fn args(mut self, args: &[impl AsRef<OsStr>]) -> Self {
        self.command.args(args);
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets its standard input.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.stdin = input.into();
        self
    }

    /// Runs it to its end.
    pub fn output(mut self) -> Output {
        let line = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        let line = line.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        let child = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.unwrap_or_else(|error| panic!("cannot run {line}: {error}"));
        let mut pipe = child.stdin.take().expect("it is piped");
        // On a thread, as the program may write before it has read everything, or never read at all.
        std::thread::spawn(move || pipe.write_all(&self.stdin));
        let output = child.wait_with_output().expect("its output is readable");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Output { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr), line }
    }

    /// Runs it, asserts success, and returns stdout.
    #[track_caller]
    pub fn ok(self) -> String {
        self.output().expect(0).stdout
    }

    /// Runs it, asserts success, and returns stdout as JSON.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).expect("the output is JSON")
    }

    /// Runs it, asserts failure, and returns stderr.
    #[track_caller]
    pub fn fails(self) -> String {
        let output = self.output();
        assert!(!output.success(), "`{}` should have failed:\n{}{}", output.line, output.stdout, output.stderr);
        output.stderr
    }
}

/// How a program ended.
#[derive(Clone, Debug)]
pub struct Output {
    /// The exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    line: String,
}

impl Output {
    /// Whether it exited with 0.
    pub fn success(&self) -> bool {
        self.code == Some(0)
    }

    /// Asserts the exit code.
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        let Self { line, stdout, stderr, .. } = &self;
        assert!(self.code == Some(code), "`{line}` ended with {:?}, not {code}:\n{stdout:.4000}{stderr}", self.code);
        self
    }
}
