//! TCP connections, and telling a host that cannot be reached from a machine that cannot reach.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use rustix::io::Errno;
use tokio::net::TcpStream;

use super::error::WireError;
use crate::failure::{Failure, Phase};

/// Dials addresses that have passed the address check.
#[derive(Default)]
pub struct Dialer {
    /// For IPv4 and IPv6, the last outside address to which there was a route.
    routed: Mutex<[Option<SocketAddr>; 2]>,
}

impl Dialer {
    /// Connects to the first address that accepts. The next is dialled when one fails, or after `stagger`.
    pub async fn connect(
        &self,
        addresses: &[IpAddr],
        port: u16,
        stagger: Duration,
    ) -> Result<(TcpStream, IpAddr), WireError> {
        let mut waiting = addresses.iter().map(|&ip| SocketAddr::new(ip, port));
        let mut dialling = FuturesUnordered::new();
        let mut worst = Failure::NoRoute.at(Phase::Connect, "this machine has no route to the host's addresses");
        loop {
            dialling.extend(waiting.next().map(|address| async move { (address, TcpStream::connect(address).await) }));
            let ended = tokio::select! {
                ended = dialling.next() => ended,
                () = tokio::time::sleep(stagger), if waiting.len() > 0 => continue,
            };
            match ended {
                None => return Err(worst.into()),
                Some((address, Ok(stream))) => {
                    self.note_route(address);
                    return Ok((stream, address.ip()));
                }
                Some((address, Err(error))) => match self.blame(address, &error, has_route) {
                    WireError::Remote(problem) if problem.failure == Failure::NoRoute => {}
                    WireError::Remote(problem) => worst = problem,
                    ours => return Err(ours),
                },
            }
        }
    }

    fn note_route(&self, address: SocketAddr) {
        if !address.ip().is_loopback() {
            self.routed.lock()[usize::from(address.is_ipv6())] = Some(address);
        }
    }

    fn blame(&self, address: SocketAddr, error: &io::Error, has_route: impl Fn(SocketAddr) -> bool) -> WireError {
        let failure = match Errno::from_io_error(error) {
            Some(Errno::CONNREFUSED | Errno::CONNRESET) => Failure::ConnectRefused,
            Some(Errno::TIMEDOUT) => Failure::Timeout,
            Some(Errno::MFILE | Errno::NFILE) => return WireError::Shortage(error.to_string()),
            _ if !has_route(address) => {
                let earlier = self.routed.lock()[usize::from(address.is_ipv6())];
                return match earlier {
                    Some(earlier) if !has_route(earlier) => WireError::RouteLost(error.to_string()),
                    _ => Failure::NoRoute.at(Phase::Connect, error).into(),
                };
            }
            // This machine's own firewall.
            Some(Errno::PERM) => Failure::NoRoute,
            _ => match WireError::shortage(error) {
                Some(shortage) => return shortage,
                None => Failure::ConnectUnreachable,
            },
        };
        self.note_route(address);
        failure.at(Phase::Connect, error).into()
    }
}

/// Asks the routing table. Connecting a UDP socket sends nothing.
fn has_route(address: SocketAddr) -> bool {
    let any: IpAddr = if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    match UdpSocket::bind((any, 0)) {
        Ok(socket) => socket.connect(address).is_ok(),
        Err(error) => WireError::shortage(&error).is_some(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blame(dialer: &Dialer, address: &str, errno: Errno, routed: bool) -> String {
        match dialer.blame(address.parse().unwrap(), &errno.into(), |_| routed) {
            WireError::Remote(problem) => problem.failure.to_string(),
            WireError::Shortage(_) => "shortage".into(),
            WireError::RouteLost(_) => "route lost".into(),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn injected_errors_are_blamed_on_the_right_side() {
        let (dialer, v4, v6) = (Dialer::default(), "192.0.2.1:80", "[2001:db8::1]:80");
        assert_eq!(blame(&dialer, v4, Errno::NETUNREACH, true), "connect_unreachable");
        assert_eq!(blame(&dialer, v4, Errno::CONNREFUSED, true), "connect_refused");
        assert_eq!(blame(&dialer, v4, Errno::MFILE, true), "shortage");
        assert_eq!(blame(&dialer, v4, Errno::ADDRNOTAVAIL, true), "shortage");
        assert_eq!(blame(&dialer, v4, Errno::NETUNREACH, false), "route lost");
        assert_eq!(blame(&dialer, v6, Errno::NETUNREACH, false), "no_route");
        assert_eq!(blame(&dialer, v6, Errno::ADDRNOTAVAIL, false), "no_route");
    }

    #[tokio::test]
    async fn one_bad_address_of_several_does_no_harm() {
        let listener = std::net::TcpListener::bind("127.0.0.2:0").unwrap();
        let live = listener.local_addr().unwrap();
        let addresses = [Ipv4Addr::LOCALHOST.into(), live.ip()];
        let (_, ip) = Dialer::default().connect(&addresses, live.port(), Duration::from_secs(60)).await.unwrap();
        assert_eq!(ip, live.ip());
    }
}
