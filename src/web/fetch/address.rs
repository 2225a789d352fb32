//! Which addresses and ports may be dialled.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

/// The blocks of IANA's special-purpose registries that are not globally reachable, and multicast.
static NOT_GLOBAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24
     192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 3fff::/20"
        .split_whitespace()
        .map(|block| block.parse().expect("a fixed list"))
        .collect()
});

/// The Fetch standard's bad ports, in order.
const BLOCKED_PORTS: &[u16] = &[
    0, 1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101, 102, 103, 104, 109,
    110, 111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427, 465, 512, 513, 514, 515, 526, 530, 531,
    532, 540, 548, 554, 556, 563, 587, 601, 636, 989, 990, 993, 995, 1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060,
    5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697, 10080,
];

/// Whether browsers refuse the port, since another protocol lives there.
pub fn is_blocked_port(port: u16) -> bool {
    BLOCKED_PORTS.binary_search(&port).is_ok()
}

/// Whether an address may be dialled: it is globally routable, or one of `allowed` covers it.
pub fn is_allowed(address: IpAddr, allowed: &[IpNet]) -> bool {
    let address = address.to_canonical();
    is_global(address) || allowed.iter().any(|block| block.contains(&address))
}

/// Whether an address is globally routable.
pub fn is_global(address: IpAddr) -> bool {
    if let IpAddr::V6(address) = address {
        if let Some(inner) = translated(address) {
            return is_global(inner.into());
        }
        // Only 2000::/3 is given out for global unicast.
        if address.segments()[0] >> 13 != 1 {
            return false;
        }
    }
    !NOT_GLOBAL.iter().any(|block| block.contains(&address))
}

/// The IPv4 address at which a NAT64 or 6to4 address ends up.
fn translated(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some((u32::from(high) << 16 | u32::from(low)).into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(address: &str, blocks: &[&str]) -> bool {
        is_allowed(address.parse().unwrap(), &blocks.iter().map(|block| block.parse().unwrap()).collect::<Vec<_>>())
    }

    #[test]
    fn only_global_addresses_pass() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.31.255.255 192.168.0.1 198.19.0.1 224.0.0.1 255.255.255.255
                       :: ::1 ::7f00:1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1::1 2001::1 2001:db8::1 fc00::1 fe80::1 ff02::1";
        for address in private.split_whitespace() {
            assert!(!allowed(address, &[]), "{address}");
        }
        for address in [
            "9.255.255.255",
            "100.128.0.0",
            "172.32.0.0",
            "223.255.255.255",
            "2a00::1",
            "64:ff9b::b00:1",
            "::ffff:11.0.0.1",
        ] {
            assert!(allowed(address, &[]), "{address}");
        }
    }

    #[test]
    fn an_allowed_block_opens_only_itself() {
        assert!(allowed("127.16.0.1", &["127.16.0.0/12"]) && allowed("::ffff:127.16.0.1", &["127.16.0.0/12"]));
        assert!(!allowed("127.99.0.1", &["127.16.0.0/12"]));
    }

    #[test]
    fn ports_of_other_protocols_are_blocked() {
        assert!(BLOCKED_PORTS.is_sorted());
        assert!(is_blocked_port(25) && is_blocked_port(22) && !is_blocked_port(80) && !is_blocked_port(8890));
    }
}
