//! Where the server listens.

use std::{
    fmt, fs, io,
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    str::FromStr,
};

use simwatch_diagnostics::Diagnostic;
use socket2::{Domain, SockAddr, Socket, Type};

const BACKLOG: i32 = 1024;

/// `host:port`, a port alone on loopback, or `unix:PATH`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// Port 0 stands for any that is free.
    Tcp(SocketAddr),
    /// A socket that only its own user can open.
    Unix(PathBuf),
}

/// Where the clients look if they are told nothing else.
impl Default for Address {
    fn default() -> Self {
        Self::Tcp((Ipv4Addr::LOCALHOST, 7649).into())
    }
}

impl Address {
    pub(crate) fn is_local(&self) -> bool {
        match self {
            Self::Tcp(address) => address.ip().to_canonical().is_loopback(),
            Self::Unix(_) => true,
        }
    }
}

impl FromStr for Address {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        if let Some(path) = text.strip_prefix("unix:").filter(|path| !path.is_empty()) {
            return Ok(Self::Unix(path.into()));
        }
        let resolved = match text.parse::<u16>() {
            Ok(port) => Some((Ipv4Addr::LOCALHOST, port).into()),
            Err(_) => text.to_socket_addrs().ok().and_then(|all| all.min_by_key(|a| a.is_ipv6())),
        };
        resolved.map(Self::Tcp).ok_or_else(|| {
            Diagnostic::new(format!("`{text}` is not an address"))
                .hint("write `127.0.0.1:7649`, a port alone, or `unix:PATH`")
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.fmt(f),
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
        }
    }
}

/// A bound socket, whose `accept` does not wait.
pub(crate) struct Listener {
    pub(crate) socket: Socket,
    pub(crate) address: Address,
}

impl Listener {
    pub(crate) fn bind(address: &Address) -> Result<Self, Diagnostic> {
        Self::try_bind(address).map_err(|error| {
            let refusal = Diagnostic::new(format!("cannot listen on {address}: {error}"));
            match error.kind() {
                io::ErrorKind::AddrInUse => {
                    refusal.hint("something else is there; name another address with --listen")
                }
                _ => refusal,
            }
        })
    }

    fn try_bind(address: &Address) -> io::Result<Self> {
        let listener = match address {
            Address::Tcp(wanted) => {
                let socket = Socket::new(Domain::for_address(*wanted), Type::STREAM, None)?;
                // A restart must not wait for the last run's connections to fade.
                socket.set_reuse_address(cfg!(unix))?;
                socket.bind(&(*wanted).into())?;
                let bound = socket.local_addr()?.as_socket().unwrap_or(*wanted);
                Self { socket, address: Address::Tcp(bound) }
            }
            Address::Unix(path) => {
                let target = SockAddr::unix(path)?;
                remove_if_stale(path);
                let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
                socket.bind(&target)?;
                // Nobody can connect before `listen`, so there is no moment at which it is open.
                #[cfg(unix)]
                fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
                Self { socket, address: address.clone() }
            }
        };
        listener.socket.listen(BACKLOG)?;
        listener.socket.set_nonblocking(true)?;
        Ok(listener)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Address::Unix(path) = &self.address {
            _ = self.socket.shutdown(std::net::Shutdown::Both);
            remove_if_stale(path);
        }
    }
}

/// Removes a socket that nobody listens on, and nothing else.
fn remove_if_stale(path: &std::path::Path) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::FileTypeExt;
        let probe = || {
            let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
            socket.set_nonblocking(true)?;
            socket.connect(&SockAddr::unix(path)?)
        };
        if fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket())
            && probe().is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
        {
            _ = fs::remove_file(path);
        }
    }
}
