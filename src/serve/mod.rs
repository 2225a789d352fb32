//! Publishes a fused folder as Linked Data: each global IRI leads to a description, in RDF or as a page.

mod description;
mod graph;
mod negotiate;
mod page;
mod routes;
mod syntax;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::io::progress::Monitor;
use graph::FusedGraph;
use routes::Routes;

/// Further clients wait in the system's queue.
const MAX_CONNECTIONS: usize = 512;
/// A connection takes new requests for this long, and then has as long again to finish the last.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(60);
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// The pause after the system refuses a connection, as it does when descriptors run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A read-only HTTP server that has its address, and answers once it is [run](Self::run).
pub struct Server {
    listener: std::net::TcpListener,
    routes: Arc<Routes>,
}

impl Server {
    /// Opens the folder that `fuse` wrote and the identity folder that it used, and takes the address.
    pub fn bind(fused: &Path, identity: &Path, address: SocketAddr, monitor: &Monitor) -> Result<Self> {
        let graph = FusedGraph::open(fused, identity, monitor)?;
        let listener = std::net::TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, routes: Arc::new(Routes::new(graph, address.ip().is_loopback(), monitor.clone())?) })
    }

    /// The address, with the port that the system chose if 0 was asked for.
    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Answers requests until the process ends.
    pub fn run(self) -> Result<()> {
        // Answers are made on the blocking threads, so their number bounds the memory in use.
        let readers = rayon::current_num_threads().clamp(2, 8);
        let runtime =
            tokio::runtime::Builder::new_current_thread().max_blocking_threads(readers).enable_all().build()?;
        runtime.block_on(async {
            let listener = TcpListener::from_std(self.listener)?;
            let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
            loop {
                let permit = connections.clone().acquire_owned().await?;
                let Ok((stream, _)) = listener.accept().await else {
                    sleep(ACCEPT_PAUSE).await;
                    continue;
                };
                let routes = self.routes.clone();
                tokio::spawn(async move {
                    serve_connection(stream, routes).await;
                    drop(permit);
                });
            }
        })
    }
}

/// A client that breaks off or is too slow only loses its own connection, so errors are not reported.
async fn serve_connection(stream: TcpStream, routes: Arc<Routes>) {
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request: http::Request<Incoming>| {
        let routes = routes.clone();
        let (head, _) = request.into_parts();
        async move {
            let answered = tokio::task::spawn_blocking(move || routes.answer(&head)).await;
            let response = answered.unwrap_or_else(|_| routes::server_error());
            Ok::<_, Infallible>(response.map(|body| Full::new(Bytes::from(body))))
        }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    if timeout(CONNECTION_LIFETIME, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        let _ = timeout(CONNECTION_LIFETIME, connection).await;
    }
}
