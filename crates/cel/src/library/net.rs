//! Kubernetes' IP and CIDR libraries.

use std::net::IpAddr;

use apps_machinery::text::quote;
use ipnet::IpNet;

use super::table::Table;
use crate::error::{Result, failed};
use crate::value::{Opaque, Val};

pub(super) const TABLE: Table = &[
    ("ip string -> IP", |a, _| Ok(Opaque::Ip(ip(&a[0])?).into())),
    ("isIP string -> bool", |a, _| Ok(ip(&a[0]).is_ok().into())),
    ("ip.isCanonical string -> bool", |a, _| Ok((ip(&a[0])?.to_string() == a[0].str()?).into())),
    (".family IP -> int", |a, _| Ok(Val::Int(if ip(&a[0])?.is_ipv4() { 4 } else { 6 }))),
    (".isUnspecified IP -> bool", |a, _| Ok(ip(&a[0])?.is_unspecified().into())),
    (".isLoopback IP -> bool", |a, _| Ok(ip(&a[0])?.is_loopback().into())),
    (".isLinkLocalUnicast IP -> bool", |a, _| Ok(is_link_local_unicast(ip(&a[0])?).into())),
    (".isLinkLocalMulticast IP -> bool", |a, _| Ok(is_link_local_multicast(ip(&a[0])?).into())),
    (".isGlobalUnicast IP -> bool", |a, _| Ok(is_global_unicast(ip(&a[0])?).into())),
    ("cidr string -> CIDR", |a, _| Ok(Opaque::Cidr(cidr(&a[0])?).into())),
    ("isCIDR string -> bool", |a, _| Ok(cidr(&a[0]).is_ok().into())),
    (".containsIP CIDR T -> bool for IP string", |a, _| Ok(cidr(&a[0])?.contains(&ip(&a[1])?).into())),
    (".containsCIDR CIDR T -> bool for CIDR string", |a, _| Ok(cidr(&a[0])?.contains(&cidr(&a[1])?).into())),
    (".ip CIDR -> IP", |a, _| Ok(Opaque::Ip(cidr(&a[0])?.addr()).into())),
    (".masked CIDR -> CIDR", |a, _| Ok(Opaque::Cidr(cidr(&a[0])?.trunc()).into())),
    (".prefixLength CIDR -> int", |a, _| Ok(Val::Int(cidr(&a[0])?.prefix_len().into()))),
];

fn ip(value: &Val<'_>) -> Result<IpAddr> {
    if let Some(Opaque::Ip(address)) = value.opaque() {
        return Ok(*address);
    }
    let text = value.str()?;
    match text.parse::<IpAddr>() {
        Ok(address) if address == address.to_canonical() => Ok(address),
        Ok(_) => Err(failed!("IPv4-mapped IPv6 address {} is not allowed", quote(text))),
        Err(_) if text.contains(':') && text.contains('%') => {
            Err(failed!("IP address {} with zone value is not allowed", quote(text)))
        }
        Err(_) => Err(failed!("IP Address {} parse error during conversion from string: {}", quote(text), fault(text))),
    }
}

/// What Go says of a text that is no address. Of an IPv6 address it says more.
fn fault(text: &str) -> String {
    let said = |why: &str| format!("ParseAddr({}): {why}", quote(text));
    if !text.contains('.') || text.contains(':') {
        return said("unable to parse IP");
    }
    let mut rest = text;
    for _ in 0..4 {
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        return said(&match after.strip_prefix('.') {
            _ if digits.len() > 1 && digits.starts_with('0') => "IPv4 field has octet with leading zero".to_owned(),
            _ if !digits.is_empty() && digits.parse::<u8>().is_err() => "IPv4 field has value >255".to_owned(),
            None if after.is_empty() => "IPv4 address too short".to_owned(),
            None => format!("unexpected character (at {})", quote(after)),
            Some(next) if digits.is_empty() || next.is_empty() => {
                format!("IPv4 field must have at least one digit (at {})", quote(after))
            }
            Some(next) => {
                rest = next;
                continue;
            }
        });
    }
    said("IPv4 address too long")
}

fn cidr(value: &Val<'_>) -> Result<IpNet> {
    if let Some(Opaque::Cidr(network)) = value.opaque() {
        return Ok(*network);
    }
    let text = value.str()?;
    // Kubernetes says this twice.
    const PREFIX: &str = "network address parse error during conversion from string";
    let refuse = |why: &str| failed!("{PREFIX}: {PREFIX}: netip.ParsePrefix({}): {why}", quote(text));
    // `IpNet`'s own parser takes leading zeros, which Go refuses.
    let (address, length) = text.rsplit_once('/').ok_or_else(|| refuse("no '/'"))?;
    let address: IpAddr = address.parse().map_err(|_| refuse(&fault(address)))?;
    if address != address.to_canonical() {
        return Err(failed!("{PREFIX}: IPv4-mapped IPv6 address {} is not allowed", quote(text)));
    }
    let bits = length.parse::<u32>().ok().filter(|bits| bits.to_string() == length);
    let bits = bits.ok_or_else(|| refuse(&format!("bad bits after slash: {}", quote(length))))?;
    IpNet::new(address, bits.try_into().unwrap_or(u8::MAX)).map_err(|_| refuse("prefix length out of range"))
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

fn is_global_unicast(address: IpAddr) -> bool {
    let special = address.is_unspecified() || address.is_loopback() || address.is_multicast();
    !(special || is_link_local_unicast(address) || address == IpAddr::from([255; 4]))
}
