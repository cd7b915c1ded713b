//! The router's link to the outside, of which `pasta` holds the other end.

use std::{
    fs::File,
    os::fd::AsFd,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use netlink_packet_route::link::LinkFlags;
use reeve_backend::layout::UPLINK;

use super::netlink::Netlink;
use crate::{
    fault::{Context, Fault, Result},
    warden::{
        Errand, Warden,
        pasta::{GATEWAY, ROUTER},
    },
};

/// The supervisor answers nobody while it waits for `pasta`, which takes milliseconds.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) fn open(warden: &Warden, pasta: &Path) -> Result<()> {
    let netlink = Netlink::open().doing("open a netlink socket")?;
    if netlink.link(UPLINK).is_err() {
        let [network, user] =
            ["net", "user"].map(|kind| File::open(format!("/proc/self/ns/{kind}")).doing("open a namespace"));
        warden.ask::<()>(&Errand::StartPasta(pasta.into()), &[network?.as_fd(), user?.as_fd()])?;
    }
    let deadline = Instant::now() + PATIENCE;
    let link = loop {
        warden.ask::<()>(&Errand::CheckPasta, &[])?;
        match netlink.link(UPLINK) {
            Ok(link) => break link.index,
            Err(_) if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
            Err(_) => return Err(Fault::Failed("pasta made no link to the outside".into())),
        }
    };
    let configured = netlink
        .set_up(UPLINK)
        .and_then(|()| netlink.add_address(link, ROUTER.into()))
        .and_then(|()| netlink.set_default_route(link, GATEWAY.into()));
    warden.ask::<()>(&Errand::CheckPasta, &[]).and(configured.doing("route to the outside"))
}

pub(super) fn close(warden: &Warden) -> Result<()> {
    warden.ask(&Errand::StopPasta, &[])
}

/// The link goes when `pasta` ends.
pub(super) fn is_open() -> bool {
    Netlink::open().is_ok_and(|netlink| {
        netlink.link(UPLINK).is_ok_and(|link| link.flags.contains(LinkFlags::Up))
            && netlink.default_gateways().is_ok_and(|gateways| gateways.contains(&GATEWAY.into()))
    })
}
