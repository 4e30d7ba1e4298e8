//! What waits to be written to one client.

use std::{
    io::Write,
    net::Shutdown,
    sync::{Condvar, Mutex, PoisonError},
    time::Duration,
};

use socket2::Socket;

use crate::hub::locked;

const MOST_BYTES: usize = 4 << 20;
/// A client that hears nothing takes the server to have hung, and drops events. So one that may be
/// waiting is told this often, and this many times, that the server is only busy.
const REASSURE_EVERY: Duration = Duration::from_millis(250);
const REASSURANCES: u32 = 40;

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    reassurances_left: u32,
    is_closed: bool,
    is_stuck: bool,
}

/// Anybody may queue a line without waiting. Only the connection's own threads write.
pub(crate) struct Outbox {
    pub(crate) socket: Socket,
    queue: Mutex<Queue>,
    woken: Condvar,
    writing: Mutex<()>,
}

impl Outbox {
    pub(crate) fn new(socket: Socket) -> Self {
        Self { socket, queue: Mutex::default(), woken: Condvar::new(), writing: Mutex::new(()) }
    }

    /// Queues a line for the next `flush`. A client that has fallen too far behind is cut off.
    pub(crate) fn push(&self, line: &str) {
        let mut queue = locked(&self.queue);
        if queue.bytes.len() > MOST_BYTES {
            queue.is_stuck = true;
            self.cut();
        } else {
            queue.bytes.extend(line.as_bytes());
        }
    }

    /// Says that the client may now be waiting for the server.
    pub(crate) fn reassure(&self) {
        locked(&self.queue).reassurances_left = REASSURANCES;
    }

    /// Has the writing thread flush.
    pub(crate) fn wake(&self) {
        self.woken.notify_one();
    }

    pub(crate) fn flush(&self) {
        let _turn = locked(&self.writing);
        let bytes = std::mem::take(&mut locked(&self.queue).bytes);
        // A connection that is broken may still hold events, and is left to its reader.
        if let Err(error) = (&self.socket).write_all(&bytes)
            && matches!(error.kind(), std::io::ErrorKind::WouldBlock | std::io::ErrorKind::TimedOut)
        {
            locked(&self.queue).is_stuck = true;
            self.cut();
        }
    }

    /// The writing thread's work.
    pub(crate) fn write_until_closed(&self) {
        loop {
            let is_idle = |queue: &mut Queue| queue.bytes.is_empty() && !queue.is_closed;
            let woken = self.woken.wait_timeout_while(locked(&self.queue), REASSURE_EVERY, is_idle);
            let (mut queue, _) = woken.unwrap_or_else(PoisonError::into_inner);
            if is_idle(&mut queue) && queue.reassurances_left > 0 {
                queue.reassurances_left -= 1;
                queue.bytes.extend(b"[\"busy\"]\n");
            }
            let is_closed = queue.is_closed;
            drop(queue);
            self.flush();
            if is_closed {
                return;
            }
        }
    }

    /// Ends the writing thread, once it has written what is queued.
    pub(crate) fn close(&self) {
        locked(&self.queue).is_closed = true;
        self.wake();
    }

    /// Ends reading and writing at once.
    pub(crate) fn cut(&self) {
        _ = self.socket.shutdown(Shutdown::Both);
    }

    /// Whether the client was cut off for not reading.
    pub(crate) fn is_stuck(&self) -> bool {
        locked(&self.queue).is_stuck
    }
}
