//! A block of loopback addresses. The port is fixed, since it is part of every IRI, so servers
//! that run at once keep apart by address.

use std::io;
use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail};
use ipnet::Ipv4Net;
use tokio::net::{TcpListener, TcpSocket};

use crate::sim::web::{Address, PORT};

/// Blocks tile the upper half of 127.0.0.0/8. `--allow-net` covers the lower half of a block.
const FIRST_BLOCK: Ipv4Addr = Ipv4Addr::new(127, 128, 0, 0);
const BLOCKS: u32 = 1 << 10;
const BLOCK_SIZE: u32 = 1 << 13;
const ALLOWED_PREFIX: u8 = 20;
const MOST_SHARED: u32 = 4000;

#[derive(Clone, Copy)]
pub(super) struct AddressBlock {
    start: u32,
    shared: u32,
}

impl AddressBlock {
    /// Listens on the first block whose first address is free.
    pub(super) fn claim(shared: u32) -> Result<(Self, Vec<(Address, TcpListener)>)> {
        let shared = shared.clamp(1, MOST_SHARED);
        for number in 0..BLOCKS {
            let start = FIRST_BLOCK.to_bits() + number * BLOCK_SIZE;
            let block = Self { start, shared };
            let listeners = [Address::OldTls, Address::Private]
                .into_iter()
                .chain((0..shared).map(Address::Shared))
                .map(|address| Ok((address, listen(block.ip(address))?)));
            match listeners.collect::<io::Result<_>>() {
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
                result => {
                    let listeners = result.with_context(|| {
                        format!(
                            "cannot listen on {shared} addresses of {}; the simulated web needs \
                             an open file for each, and all of 127.0.0.0/8 on loopback, as on Linux",
                            block.allowed()
                        )
                    })?;
                    return Ok((block, listeners));
                }
            }
        }
        bail!("port {PORT} is taken on every loopback address; stop the program that listens on it")
    }

    pub(super) fn ip(self, address: Address) -> Ipv4Addr {
        let offset = match address {
            Address::OldTls => 1,
            Address::Closed => 2,
            Address::Shared(number) => 3 + number % self.shared,
            Address::Private => BLOCK_SIZE / 2 + 1,
        };
        Ipv4Addr::from_bits(self.start + offset)
    }

    pub(super) fn allowed(self) -> Ipv4Net {
        Ipv4Net::new_assert(Ipv4Addr::from_bits(self.start), ALLOWED_PREFIX)
    }
}

fn listen(ip: Ipv4Addr) -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((ip, PORT).into())?;
    socket.listen(1024)
}
