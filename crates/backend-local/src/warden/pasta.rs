//! `pasta`, which turns what the router sends to its uplink into the user's own connections on the host.

use std::{
    fs::File,
    io::{self, Seek},
    net::Ipv4Addr,
    os::fd::OwnedFd,
    path::Path,
    process::{Child, Command},
};

use ipnet::Ipv4Net;
use reeve_backend::layout::UPLINK;
use rustix::{
    fs::{MemfdFlags, memfd_create},
    process::{self, Signal},
};

use crate::{
    fault::{Fault, Result},
    sys,
};

/// The router's address on its uplink. It is link-local, and so hides nothing that a node may reach.
pub(crate) const ROUTER: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(169, 254, 77, 2), 24);
pub(crate) const GATEWAY: Ipv4Addr = Ipv4Addr::new(169, 254, 77, 1);
/// A DNS query to this goes to the host's first name server.
pub(crate) const RESOLVER: Ipv4Addr = Ipv4Addr::new(169, 254, 77, 53);

/// By default it leads from the gateway's address to the host's loopback, and joins the two sides' local ports.
const NO_LOOPBACK: &str = "--no-map-gw --tcp-ports none --udp-ports none --tcp-ns none --udp-ns none";
/// It would copy these from the host's default route, and fail where there is none.
const NO_TEMPLATE: &str = "--interface lo --mac-addr 02:52:00:00:00:01 --no-dhcp";
/// Its user may not open the supervisor's entries in `/proc`, so the namespaces come as its first two descriptors.
const ATTACHED: &str = "--netns /proc/self/fd/0 --userns /proc/self/fd/1 --no-netns-quit --foreground --quiet";

/// Dropping it ends the program, and with that the uplink.
pub(super) struct Pasta {
    child: Child,
    stderr: File,
}

impl Pasta {
    pub(super) fn start(program: &Path, network: &OwnedFd, user: &OwnedFd) -> io::Result<Self> {
        let stderr = File::from(memfd_create("pasta", MemfdFlags::CLOEXEC)?);
        let (uid, gid) = (process::geteuid().as_raw(), process::getegid().as_raw());
        let own = format!(
            "--runas {uid}:{gid} --ipv4-only --ns-ifname {UPLINK} --address {} --netmask {} --gateway {GATEWAY} \
             --dns-forward {RESOLVER}",
            ROUTER.addr(),
            ROUTER.prefix_len()
        );
        let mut pasta = Command::new(program);
        pasta.args([NO_LOOPBACK, NO_TEMPLATE, ATTACHED, &own].into_iter().flat_map(|words| words.split(' ')));
        pasta.env_clear().stdin(network.try_clone()?).stdout(user.try_clone()?).stderr(stderr.try_clone()?);
        sys::before_exec(&mut pasta, || Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?));
        Ok(Self { child: pasta.spawn()?, stderr })
    }

    pub(super) fn check(&mut self) -> Result<()> {
        let Ok(Some(status)) = self.child.try_wait() else { return Ok(()) };
        let said = self.stderr.rewind().and_then(|()| io::read_to_string(&self.stderr)).unwrap_or_default();
        let complaint = said.lines().find(|line| !line.contains("syslog")).map_or(status.to_string(), str::to_owned);
        Err(Fault::Host {
            message: format!("pasta could not make a way out: {complaint}"),
            remedy: "build without one by leaving out `--allow egress`".into(),
        })
    }
}

impl Drop for Pasta {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
