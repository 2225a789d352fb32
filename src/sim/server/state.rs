//! What the tasks of one server share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::block::AddressBlock;
use crate::sim::web::SimWeb;

pub(super) struct ServerState {
    pub(super) web: Arc<dyn SimWeb>,
    pub(super) block: AddressBlock,
    pub(super) dns_is_up: AtomicBool,
    /// The number of clients that wait for a delayed reply.
    pub(super) waiting: AtomicUsize,
    /// The number of connections to the private address.
    pub(super) trespasses: AtomicUsize,
}
