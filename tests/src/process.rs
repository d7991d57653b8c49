//! A long-running program that can be stopped and started again on the same port and data.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::{Client, DEADLINE, Sandbox, wait_for, wait_until};

/// One program of the control plane, or a replica of the server.
pub struct Process {
    /// The port that it serves on.
    pub port: u16,
    sandbox: Arc<Sandbox>,
    program: PathBuf,
    env: Vec<(&'static str, String)>,
    log: PathBuf,
    health: (Client, &'static str),
    state: Mutex<State>,
}

struct State {
    args: Vec<String>,
    child: Option<Child>,
}

impl Process {
    /// A program that is not started yet. It is ready when `health`'s client gets 200 from its path.
    pub fn new(
        sandbox: &Arc<Sandbox>,
        program: PathBuf,
        args: Vec<String>,
        port: u16,
        health: (Client, &'static str),
    ) -> Self {
        let name = program.file_name().expect("a program has a name").to_string_lossy();
        let log = sandbox.folder().join(format!("{name}-{port}.log"));
        let state = Mutex::new(State { args, child: None });
        Self { port, sandbox: sandbox.clone(), program, env: Vec::new(), log, health, state }
    }

    pub(crate) fn with_env(mut self, name: &'static str, value: String) -> Self {
        self.env.push((name, value));
        self
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts it, and does not wait.
    pub fn spawn(&self) {
        assert!(!self.is_running(), "{} is running already", self.program.display());
        let log = || File::options().create(true).append(true).open(&self.log).expect("the log opens");
        let mut state = self.state();
        let mut command = self.sandbox.command(&self.program);
        let child = command.args(&state.args).envs(self.env.clone()).stdout(log()).stderr(log()).spawn();
        state.child = Some(child.unwrap_or_else(|error| panic!("cannot start {}: {error}", self.program.display())));
    }

    /// Whether its health check passes.
    pub fn is_ready(&self) -> bool {
        let (client, path) = &self.health;
        client.request("GET", path).try_send().is_ok_and(|reply| reply.code == 200)
    }

    /// Waits for its health check. Panics with the end of its log if it exits or never gets ready.
    pub fn wait_ready(&self) {
        let (name, start) = (self.program.display(), Instant::now());
        wait_until(&format!("{name} to be ready"), || {
            let hopeful = self.is_running() && start.elapsed() < DEADLINE.mul_f32(0.9);
            assert!(hopeful, "{name} exited or is not ready. Its log ends:\n{}", self.log_tail());
            self.is_ready()
        });
    }

    /// Starts it and waits until it is ready.
    pub fn start(&self) {
        self.spawn();
        self.wait_ready();
    }

    /// Kills it with SIGKILL, if it runs.
    pub fn kill(&self) {
        if let Some(mut child) = self.state().child.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    /// Sends SIGTERM and waits for it to exit.
    pub fn stop(&self) -> ExitStatus {
        self.signal("TERM");
        self.wait_exit()
    }

    /// Kills it, starts it again and waits until it is ready.
    pub fn restart(&self) {
        self.kill();
        self.start();
    }

    /// Sends a signal by name, such as `TERM`, `STOP` or `CONT`.
    pub fn signal(&self, signal: &str) {
        let sent = Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, signal, &self.pid().to_string()]).status();
        assert!(sent.is_ok_and(|status| status.success()), "cannot send {signal} to {}", self.program.display());
    }

    /// Waits for it to exit.
    pub fn wait_exit(&self) -> ExitStatus {
        wait_for("the process to exit", || self.state().child.as_mut().expect("it was started").try_wait().ok()?)
    }

    /// Whether it was started and has not exited.
    pub fn is_running(&self) -> bool {
        self.state().child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)))
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.state().child.as_ref().expect("it was started").id()
    }

    /// Changes the arguments of its next start.
    pub fn edit_args(&self, edit: impl FnOnce(&mut Vec<String>)) {
        edit(&mut self.state().args);
    }

    /// All that it has written to stdout and stderr, over all its starts.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// The last lines of its log.
    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
