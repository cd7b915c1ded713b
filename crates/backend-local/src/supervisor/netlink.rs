//! Links, addresses and routes, over a blocking netlink socket.

use std::{
    io,
    net::IpAddr,
    os::fd::{AsRawFd, BorrowedFd, OwnedFd},
};

use ipnet::IpNet;
use netlink_packet_core::{
    NLM_F_ACK, NLM_F_CREATE, NLM_F_DUMP, NLM_F_EXCL, NLM_F_REPLACE, NLM_F_REQUEST, NLMSG_DONE, NLMSG_ERROR,
    NetlinkBuffer, NetlinkMessage, NlasIterator, Parseable,
};
use netlink_packet_route::{
    AddressFamily, RouteNetlinkMessage as Message,
    address::{AddressAttribute, AddressHeader, AddressHeaderFlags, AddressMessage},
    link::{InfoBridge, InfoData, InfoKind, InfoVeth, LinkAttribute, LinkFlags, LinkHeader, LinkInfo, LinkMessage},
    route::{RouteAddress, RouteAttribute, RouteHeader, RouteMessage, RouteProtocol, RouteType},
};

use rustix::net::{self, RecvFlags, SendFlags, SocketFlags, SocketType};
use sha2::{Digest, Sha256};

/// A socket that stays in the network namespace where it was opened.
pub(super) struct Netlink(OwnedFd);

impl Netlink {
    pub(super) fn open() -> io::Result<Self> {
        Ok(Self(net::socket_with(net::AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?))
    }

    /// Sends a request, and returns the body of each answer before the acknowledgement.
    fn ask(&self, request: Message, flags: u16) -> io::Result<Vec<Vec<u8>>> {
        let mut message = NetlinkMessage::from(request);
        message.header.flags = NLM_F_REQUEST | NLM_F_ACK | flags;
        message.finalize();
        let mut bytes = vec![0; message.buffer_len()];
        message.serialize(&mut bytes);
        net::send(&self.0, &bytes, SendFlags::empty())?;

        let (mut datagram, mut answers) = ([0; 16 << 10], Vec::new());
        loop {
            let (length, _) = net::recv(&self.0, &mut datagram, RecvFlags::empty())?;
            let mut rest = &datagram[..length];
            while !rest.is_empty() {
                let answer = NetlinkBuffer::new_checked(rest).map_err(io::Error::other)?;
                if matches!(answer.message_type(), NLMSG_DONE | NLMSG_ERROR) {
                    return match answer.payload().first_chunk().map_or(0, |code| i32::from_ne_bytes(*code)) {
                        0 => Ok(answers),
                        code => Err(io::Error::from_raw_os_error(-code)),
                    };
                }
                answers.push(answer.payload().to_vec());
                rest = rest.get((answer.length() as usize).next_multiple_of(4)..).unwrap_or_default();
            }
        }
    }

    /// Reads a link back. That also has the kernel finish bringing it up, without which a first packet can be lost.
    pub(super) fn link(&self, name: &str) -> io::Result<LinkHeader> {
        let answers = self.ask(Message::GetLink(named(name)), 0)?;
        LinkHeader::parse(answers.first().map_or(&[], Vec::as_slice)).map_err(io::Error::other)
    }

    /// Reads a link back, with the index of the bridge that it is on.
    pub(super) fn port(&self, name: &str) -> io::Result<(LinkHeader, Option<u32>)> {
        const HEADER_BYTES: usize = size_of::<libc::ifinfomsg>();
        let answer = self.ask(Message::GetLink(named(name)), 0)?.pop().unwrap_or_default();
        // Parsing the other attributes would be slow, and fails on those of a newer kernel.
        let mut attributes = NlasIterator::new(answer.get(HEADER_BYTES..).unwrap_or_default()).map_while(Result::ok);
        let controller = attributes.find(|attribute| attribute.kind() == libc::IFLA_MASTER);
        let controller = controller.and_then(|it| it.value().first_chunk().copied().map(u32::from_ne_bytes));
        Ok((LinkHeader::parse(&answer).map_err(io::Error::other)?, controller))
    }

    pub(super) fn add_bridge(&self, name: &str, gateway: IpAddr) -> io::Result<()> {
        let mut bridge = named(name);
        let settings = InfoData::Bridge(vec![InfoBridge::MulticastSnooping(false)]);
        bridge.attributes.extend([mac_of(gateway), kind(InfoKind::Bridge, settings)]);
        self.ask(Message::NewLink(bridge), NLM_F_CREATE | NLM_F_EXCL).map(drop)
    }

    /// Makes `port` on a bridge, with its other end as `interface` in another namespace.
    pub(super) fn add_veth(&self, port: &str, bridge: u32, interface: Peer<'_>) -> io::Result<()> {
        let mut peer = named(interface.name);
        peer.attributes.extend([mac_of(interface.address), LinkAttribute::NetNsFd(interface.namespace.as_raw_fd())]);
        let mut veth = up(named(port));
        let pair = InfoData::Veth(InfoVeth::Peer(single_queue(peer)));
        veth.attributes.extend([LinkAttribute::Controller(bridge), kind(InfoKind::Veth, pair)]);
        self.ask(Message::NewLink(single_queue(veth)), NLM_F_CREATE | NLM_F_EXCL).map(drop)
    }

    pub(super) fn set_up(&self, name: &str) -> io::Result<()> {
        self.ask(Message::SetLink(up(named(name))), 0).map(drop)
    }

    pub(super) fn set_down(&self, name: &str) -> io::Result<()> {
        let mut link = named(name);
        link.header.change_mask = LinkFlags::Up;
        self.ask(Message::SetLink(link), 0).map(drop)
    }

    /// Takes a port off its bridge, which is far quicker than deleting it.
    pub(super) fn detach(&self, port: &str) -> io::Result<()> {
        let mut link = named(port);
        link.attributes.push(LinkAttribute::Controller(0));
        self.ask(Message::SetLink(link), 0).map(drop)
    }

    pub(super) fn delete_link(&self, name: &str) -> io::Result<()> {
        match self.ask(Message::DelLink(named(name)), 0) {
            Err(error) if error.raw_os_error() != Some(libc::ENODEV) => Err(error),
            _ => Ok(()),
        }
    }

    pub(super) fn add_address(&self, link: u32, address: IpNet) -> io::Result<()> {
        let mut message = address_message(link, address);
        message.header.flags = AddressHeaderFlags::Nodad;
        if let IpNet::V4(network) = address
            && network.prefix_len() < 31
        {
            message.attributes.push(AddressAttribute::Broadcast(network.broadcast()));
        }
        self.ask(Message::NewAddress(message), NLM_F_CREATE | NLM_F_REPLACE).map(drop)
    }

    pub(super) fn addresses_of(&self, link: u32) -> io::Result<Vec<IpNet>> {
        let answers = self.ask(Message::GetAddress(AddressMessage::default()), NLM_F_DUMP)?;
        let read = |answer: &Vec<u8>| {
            let header = AddressHeader::parse(answer).ok().filter(|header| header.index == link)?;
            AddressMessage::parse(answer.as_slice()).ok()?.attributes.iter().find_map(|attribute| match attribute {
                AddressAttribute::Address(address) => IpNet::new(*address, header.prefix_len).ok(),
                _ => None,
            })
        };
        Ok(answers.iter().filter_map(read).collect())
    }

    pub(super) fn default_gateways(&self) -> io::Result<Vec<IpAddr>> {
        let answers = self.ask(Message::GetRoute(RouteMessage::default()), NLM_F_DUMP)?;
        let read = |answer: &Vec<u8>| {
            RouteHeader::parse(answer).ok().filter(|header| header.destination_prefix_length == 0)?;
            RouteMessage::parse(answer.as_slice()).ok()?.attributes.iter().find_map(|attribute| match *attribute {
                RouteAttribute::Gateway(RouteAddress::Inet(gateway)) => Some(gateway.into()),
                RouteAttribute::Gateway(RouteAddress::Inet6(gateway)) => Some(gateway.into()),
                _ => None,
            })
        };
        Ok(answers.iter().filter_map(read).collect())
    }

    pub(super) fn set_default_route(&self, link: u32, gateway: IpAddr) -> io::Result<()> {
        let mut route = RouteMessage::default();
        route.header.address_family = family(gateway);
        route.header.table = RouteHeader::RT_TABLE_MAIN;
        route.header.protocol = RouteProtocol::Static;
        route.header.kind = RouteType::Unicast;
        route.attributes = vec![RouteAttribute::Gateway(gateway.into()), RouteAttribute::Oif(link)];
        self.ask(Message::NewRoute(route), NLM_F_CREATE | NLM_F_REPLACE).map(drop)
    }
}

/// The end of a veth that is in a node.
pub(super) struct Peer<'a> {
    pub name: &'a str,
    pub address: IpAddr,
    pub namespace: BorrowedFd<'a>,
}

/// The count of changes to the current namespace's nftables rules.
pub(super) fn ruleset_generation() -> io::Result<u32> {
    const GET_GENERATION: u16 = (libc::NFNL_SUBSYS_NFTABLES << 8 | libc::NFT_MSG_GETGEN) as u16;
    // The netlink header, the netfilter header, and the header of the first attribute.
    const GENERATION_OFFSET: usize = 16 + 4 + 4;

    let (family, protocol) = (net::AddressFamily::NETLINK, Some(net::netlink::NETFILTER));
    let socket = net::socket_with(family, SocketType::RAW, SocketFlags::CLOEXEC, protocol)?;
    let mut request = NetlinkBuffer::new([0; 20]);
    request.set_length(20);
    request.set_message_type(GET_GENERATION);
    request.set_flags(NLM_F_REQUEST);
    net::send(&socket, &request.into_inner(), SendFlags::empty())?;
    let mut answer = [0; GENERATION_OFFSET + 4];
    net::recv(&socket, &mut answer, RecvFlags::empty())?;
    let [.., a, b, c, d] = answer;
    Ok(u32::from_be_bytes([a, b, c, d]))
}

fn family(address: IpAddr) -> AddressFamily {
    if address.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 }
}

fn address_message(link: u32, address: IpNet) -> AddressMessage {
    let mut message = AddressMessage::default();
    message.header.family = family(address.addr());
    message.header.prefix_len = address.prefix_len();
    message.header.index = link;
    message.attributes = vec![AddressAttribute::Local(address.addr()), AddressAttribute::Address(address.addr())];
    message
}

fn named(name: &str) -> LinkMessage {
    let mut link = LinkMessage::default();
    link.attributes.push(LinkAttribute::IfName(name.to_owned()));
    link
}

fn up(mut link: LinkMessage) -> LinkMessage {
    (link.header.flags, link.header.change_mask) = (LinkFlags::Up, LinkFlags::Up);
    link
}

/// By default a veth gets a queue for each processor, and then waits for the kernel to give up all but one.
fn single_queue(mut link: LinkMessage) -> LinkMessage {
    link.attributes.extend([LinkAttribute::NumTxQueues(1), LinkAttribute::NumRxQueues(1)]);
    link
}

fn kind(kind: InfoKind, data: InfoData) -> LinkAttribute {
    LinkAttribute::LinkInfo(vec![LinkInfo::Kind(kind), LinkInfo::Data(data)])
}

/// An address always has the same MAC, so that no neighbour's cache goes stale when its holder changes.
fn mac_of(address: IpAddr) -> LinkAttribute {
    LinkAttribute::Address(match address {
        IpAddr::V4(address) => [&[0x02, 0x52], &address.octets()[..]].concat(),
        IpAddr::V6(address) => [&[0x06], &Sha256::digest(address.octets())[..5]].concat(),
    })
}
