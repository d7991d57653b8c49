//! A web server for one folder, which is all that a classic Helm repository is.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::runtime::{Builder, Runtime};

/// Serves the files of `folder` on loopback until the runtime is dropped. Requests must have `authorization`, if any.
pub(crate) fn serve(port: u16, folder: PathBuf, authorization: Option<String>) -> Runtime {
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_io().build().expect("a runtime starts");
    let listener =
        runtime.block_on(tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))).expect("the port is ours");
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (folder, authorization) = (folder.clone(), authorization.clone());
            let service = service_fn(move |request| {
                std::future::ready(Ok::<_, Infallible>(answer(&request, &folder, authorization.as_deref())))
            });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    });
    runtime
}

fn answer(request: &Request<Incoming>, folder: &Path, authorization: Option<&str>) -> Response<Full<Bytes>> {
    let shown = request.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok());
    let name = request.uri().path().strip_prefix('/').filter(|name| !name.contains('/'));
    let response = if authorization.is_some() && shown != authorization {
        Response::builder().status(StatusCode::UNAUTHORIZED).header(WWW_AUTHENTICATE, "Basic").body(Full::default())
    } else if let Some(file) = name.and_then(|name| std::fs::read(folder.join(name)).ok()) {
        Response::builder().body(file.into())
    } else {
        Response::builder().status(StatusCode::NOT_FOUND).body(Full::default())
    };
    response.expect("the response is well-formed")
}
