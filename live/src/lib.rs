//! Watches live systems over a socket.
