//! `Ready` is never true early, however far the server's watches lag.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use apps_tests::{Cluster, condition, image};

use crate::support::*;

const LAG: Duration = Duration::from_secs(2);
/// What the host sends this long after a request is a watch's event, and no reply.
const REPLY: Duration = Duration::from_millis(300);

/// Leads the server to the host through a relay. Once the flag is set, new watches lag, and all else stays prompt.
fn lagging_link(cluster: &Cluster) -> Arc<AtomicBool> {
    let (listener, host) = (TcpListener::bind(("127.0.0.1", cluster.sandbox.port())).unwrap(), cluster.apiserver.port);
    let (file, lags) = (cluster.sandbox.folder().join("lagging.kubeconfig"), Arc::new(AtomicBool::new(false)));
    let replica = &cluster.replicas[0];
    replica.edit_args(|args| {
        let flag = args.iter_mut().find(|arg| arg.starts_with("--kubeconfig=")).unwrap();
        let config = std::fs::read_to_string(&flag["--kubeconfig=".len()..]).unwrap();
        std::fs::write(
            &file,
            config.replace(&format!("127.0.0.1:{host}"), &listener.local_addr().unwrap().to_string()),
        )
        .unwrap();
        *flag = format!("--kubeconfig={}", file.display());
    });
    let flag = lags.clone();
    std::thread::spawn(move || {
        for server in listener.incoming().flatten() {
            let Ok(host) = TcpStream::connect(("127.0.0.1", host)) else { return };
            let (asked, lags) = (Arc::new(Mutex::new(None::<Instant>)), lags.clone());
            let answered = asked.clone();
            copy(&server, &host, move || {
                *asked.lock().unwrap() = lags.load(Ordering::Relaxed).then(Instant::now);
                Duration::ZERO
            });
            copy(&host, &server, move || {
                answered.lock().unwrap().filter(|at| at.elapsed() > REPLY).map_or(Duration::ZERO, |_| LAG)
            });
        }
    });
    replica.stop();
    replica.start();
    cluster.wait_available();
    flag
}

fn copy(from: &TcpStream, to: &TcpStream, delay: impl Fn() -> Duration + Send + 'static) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    let (sender, receiver) = std::sync::mpsc::channel::<(Instant, Vec<u8>)>();
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        let mut buffer = [0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + delay(), buffer[..length].to_vec()));
        }
    });
    std::thread::spawn(move || {
        for (due, bytes) in receiver {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&bytes);
        }
        to.shutdown(Shutdown::Both)
    });
}

#[test]
fn no_generation_is_ready_before_its_pods_are() {
    let platform = Platform::start();
    let lags = lagging_link(&platform.cluster);
    // The watch on releases is open by now, and that on Deployments is not.
    let app = platform.ready(&[]);
    lags.store(true, Ordering::Relaxed);
    let mut watch = app.watch();
    for round in 0..4 {
        for (image, works) in [("good", true), (image::UNREADY, false)] {
            let generation = app.set(&[web(&format!("{image}:{round}"))])["metadata"]["generation"].clone();
            watch.until(|event| {
                let is_this = event.object["metadata"]["generation"] == generation;
                let is_ready = is_this && condition(&event.object, "Ready")["status"] == "True";
                assert!(works || !is_ready, "{}", event.object);
                is_ready || (is_this && !works && says(&event.object, &["ContainersNotReady"]))
            });
            let is_new = |pod: &&serde_json::Value| pod["spec"]["containers"][0]["image"] == format!("{image}:{round}");
            let pods = app.list("pods");
            assert_eq!(condition(pods.iter().find(is_new).unwrap(), "Ready")["status"] == "True", works);
        }
    }
}
