//! The name server.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hickory_resolver::proto::op::{Message, OpCode, ResponseCode};
use hickory_resolver::proto::rr::{RData, Record, RecordType};
use itertools::Itertools;
use socket2::SockRef;
use tokio::net::UdpSocket;

use super::state::ServerState;
use crate::sim::web::Dns;

pub(super) fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = std::net::UdpSocket::bind(address)?;
    socket.set_nonblocking(true)?;
    SockRef::from(&socket).set_recv_buffer_size(4 << 20)?;
    UdpSocket::from_std(socket)
}

pub(super) async fn serve(socket: UdpSocket, state: Arc<ServerState>) {
    let mut query = [0; 1500];
    loop {
        if let Ok((length, client)) = socket.recv_from(&mut query).await
            && state.dns_is_up.load(Relaxed)
            && let Some(answer) = answer(&query[..length], &state)
        {
            // A client that gets no answer asks again.
            let _ = socket.send_to(&answer, client).await;
        }
    }
}

fn answer(query: &[u8], state: &ServerState) -> Option<Vec<u8>> {
    let mut query = Message::from_vec(query).ok()?;
    let question = query.queries.pop()?;
    let mut host = question.name.iter().map(String::from_utf8_lossy).join(".");
    host.make_ascii_lowercase();

    let mut response = Message::response(query.metadata.id, OpCode::Query);
    response.metadata.recursion_desired = query.metadata.recursion_desired;
    response.metadata.recursion_available = true;
    match state.web.resolve(&host) {
        Dns::At(addresses) if question.query_type == RecordType::A => {
            response.add_answers(addresses.into_iter().map(|address| {
                let data = RData::A(state.block.ip(address).into());
                Record::from_rdata(question.name.clone(), 300, data)
            }));
        }
        Dns::At(_) => {}
        Dns::NxDomain => response.metadata.response_code = ResponseCode::NXDomain,
        Dns::ServFail => response.metadata.response_code = ResponseCode::ServFail,
        Dns::Refused => response.metadata.response_code = ResponseCode::Refused,
        Dns::Silent => return None,
    }
    response.add_query(question).to_vec().ok()
}
