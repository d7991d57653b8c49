//! A TCP relay on loopback: it stands where a Service would, and is the wire that fault tests cut.

use std::collections::{HashMap, HashSet};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

/// Forwards each connection to the next backend that accepts it.
pub struct Relay {
    /// The port that it listens on.
    pub port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    cut: bool,
    silent: HashSet<usize>,
    open: HashMap<usize, [Arc<TcpStream>; 2]>,
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().expect("no holder panics")
}

impl Relay {
    /// Listens on `port`, for the programs on the `backends` ports.
    pub fn start(port: u16, backends: Vec<u16>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).expect("the port is reserved");
        let state = Arc::<Mutex<State>>::default();
        let weak = Arc::downgrade(&state);
        thread::spawn(move || {
            for (serial, client) in listener.incoming().flatten().enumerate() {
                let Some(state) = weak.upgrade() else { return };
                let mut turn = backends.iter().cycle().skip(serial % backends.len()).take(backends.len());
                if let Some(backend) = turn.find_map(|&port| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()) {
                    thread::spawn(move || carry(&state, serial, [client, backend].map(Arc::new)));
                }
            }
        });
        Self { port, state }
    }

    /// Breaks every connection, and closes new ones until [`Relay::heal`].
    pub fn cut(&self) {
        let mut state = lock(&self.state);
        state.cut = true;
        for stream in state.open.values().flatten() {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    /// Makes the open connections drop all that they get and never end, as after a lost route. New ones work.
    pub fn silence(&self) {
        let state = &mut *lock(&self.state);
        state.silent.extend(state.open.keys());
    }

    /// Lets connections through again.
    pub fn heal(&self) {
        lock(&self.state).cut = false;
    }
}

fn carry(state: &Mutex<State>, serial: usize, pair: [Arc<TcpStream>; 2]) {
    match &mut *lock(state) {
        State { cut: true, .. } => return,
        State { open, .. } => open.insert(serial, pair.clone()),
    };
    let pump = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = to.set_nodelay(true);
        let (mut buffer, is_silent) = (vec![0; 64 << 10], || lock(state).silent.contains(&serial));
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if !is_silent() && to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        if !is_silent() {
            let _ = to.shutdown(Shutdown::Both);
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| pump(&pair[0], &pair[1]));
        pump(&pair[1], &pair[0]);
    });
    lock(state).open.remove(&serial);
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.cut();
        // Wakes the accepting thread, which ends once it finds the state gone.
        self.state = Arc::default();
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}
