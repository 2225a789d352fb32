//! What the tasks of one server share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::block::Block;
use crate::sim::web::Web;

pub(super) struct ServerState {
    pub(super) web: Arc<dyn Web>,
    pub(super) block: Block,
    pub(super) dns_is_up: AtomicBool,
    /// The number of clients that wait for a delayed reply.
    pub(super) waiting: AtomicUsize,
    /// The number of connections to the private address.
    pub(super) trespasses: AtomicUsize,
}
