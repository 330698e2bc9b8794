//! The five sockets, on a thread of their own. Other threads reach them through queues.
//!
//! Only messages that are well formed and rightly signed reach the [`Inbox`].

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use bytes::Bytes;
use crossbeam::channel::{self, Receiver, Sender};
use jupyter_protocol::ConnectionInfo;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::sleep;
use zeromq::prelude::*;
use zeromq::{PubSocket, RouterRecvHalf, RouterSendHalf, RouterSocket, ZmqMessage};

use crate::log;
use crate::wire::{Draft, Origin, Reader, Request, Signer};

/// Long enough for queued messages to be written, which the sockets do not report.
const LINGER: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Shell,
    Control,
    Stdin,
}

pub struct Inbox {
    pub shell: Receiver<Request>,
    pub control: Receiver<Request>,
    pub stdin: Receiver<Request>,
    /// Rings for each request on `shell`.
    pub doorbell: Arc<Doorbell>,
}

#[derive(Clone)]
pub struct Outbox {
    signer: Signer,
    queue: UnboundedSender<Outgoing>,
}

enum Outgoing {
    Direct(Channel, ZmqMessage),
    Broadcast(ZmqMessage),
    Linger(Sender<()>),
}

impl Outbox {
    pub fn send(&self, channel: Channel, origin: &Origin, draft: Draft) {
        if let Ok(message) = self.signer.frames(&origin.route, Some(origin), draft).try_into() {
            _ = self.queue.send(Outgoing::Direct(channel, message));
        }
    }

    pub fn reply(&self, channel: Channel, request: &Request, content: &impl serde::Serialize) {
        let kind = request.kind.replace("_request", "_reply");
        self.send(channel, &request.origin, Draft::new(&kind, content));
    }

    pub fn broadcast(&self, parent: Option<&Origin>, draft: Draft) {
        let topic = Bytes::from(draft.kind.clone());
        if let Ok(message) = self.signer.frames(&[topic], parent, draft).try_into() {
            _ = self.queue.send(Outgoing::Broadcast(message));
        }
    }

    /// Waits for what has been sent to leave.
    pub fn linger(&self) {
        let (done, wait) = channel::bounded(0);
        _ = self.queue.send(Outgoing::Linger(done));
        _ = wait.recv();
    }
}

/// Wakes a thread that waits in an event loop of its own.
pub struct Doorbell {
    button: UnixStream,
    bell: UnixStream,
}

impl Doorbell {
    fn new() -> io::Result<Self> {
        let (button, bell) = UnixStream::pair()?;
        button.set_nonblocking(true)?;
        bell.set_nonblocking(true)?;
        Ok(Self { button, bell })
    }

    pub fn ring(&self) {
        _ = (&self.button).write(&[0]);
    }

    pub fn silence(&self) {
        _ = (&self.bell).read(&mut [0; 1024]);
    }
}

impl AsFd for Doorbell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}

pub fn open(connection: &ConnectionInfo) -> io::Result<(Inbox, Outbox)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let signer = Signer::new(&connection.key);
    let doorbell = Arc::new(Doorbell::new()?);
    let (queue, outgoing) = unbounded_channel();

    let inbox = runtime.block_on(async {
        let listen = async |name, url, doorbell| -> io::Result<_> {
            let (sender, receiver) = bind::<RouterSocket>(name, url).await?.split();
            let (arrivals, requests) = channel::unbounded();
            tokio::spawn(receive(name, receiver, Reader::new(signer.clone()), arrivals, doorbell));
            Ok((sender, requests))
        };
        // First, so that a client that has reached another socket can already subscribe.
        let iopub = bind("iopub", connection.iopub_url()).await?;
        let (to_stdin, stdin) = listen("stdin", connection.stdin_url(), None).await?;
        let (to_control, control) = listen("control", connection.control_url(), None).await?;
        let ring = Some(doorbell.clone());
        let (to_shell, shell) = listen("shell", connection.shell_url(), ring).await?;
        tokio::spawn(echo(bind("heartbeat", connection.hb_url()).await?));
        tokio::spawn(send(outgoing, [to_shell, to_control, to_stdin], iopub));
        io::Result::Ok(Inbox { shell, control, stdin, doorbell })
    })?;
    thread::Builder::new()
        .name("kernel-sockets".into())
        .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok((inbox, Outbox { signer, queue }))
}

async fn bind<S: Socket>(name: &str, url: String) -> io::Result<S> {
    if let Some(path) = url.strip_prefix("ipc://") {
        remove_if_abandoned(path);
    }
    let mut socket = S::new();
    match socket.bind(&url).await {
        Ok(_) => Ok(socket),
        Err(error) => Err(io::Error::other(format!("cannot listen for {name} on {url}: {error}"))),
    }
}

/// A restarted kernel finds the socket files of the one before it.
fn remove_if_abandoned(path: &str) {
    let is_socket = fs::metadata(path).is_ok_and(|file| file.file_type().is_socket());
    if is_socket && UnixStream::connect(path).is_err() {
        _ = fs::remove_file(path);
    }
}

async fn receive(
    name: &'static str,
    mut socket: RouterRecvHalf,
    mut reader: Reader,
    arrivals: Sender<Request>,
    doorbell: Option<Arc<Doorbell>>,
) {
    while let Ok(message) = socket.recv().await {
        match reader.read(&message.into_vec()) {
            Ok(request) => {
                _ = arrivals.send(request);
                doorbell.iter().for_each(|doorbell| doorbell.ring());
            }
            Err(reason) => log::dropped(name, reason),
        }
    }
}

async fn echo(mut socket: RouterSocket) {
    while let Ok(message) = socket.recv().await {
        _ = socket.send(message).await;
    }
}

async fn send(
    mut outgoing: UnboundedReceiver<Outgoing>,
    mut routers: [RouterSendHalf; 3],
    mut iopub: PubSocket,
) {
    while let Some(next) = outgoing.recv().await {
        match next {
            Outgoing::Direct(channel @ Channel::Stdin, message) => {
                tokio::spawn(send_once_connected(routers[channel as usize].clone(), message));
            }
            // A client that has left needs no answer.
            Outgoing::Direct(channel, message) => _ = routers[channel as usize].send(message).await,
            Outgoing::Broadcast(message) => _ = iopub.send(message).await,
            Outgoing::Linger(_done) => sleep(LINGER).await,
        }
    }
}

/// A client's sockets connect one by one, so its first cell may ask before stdin is there.
async fn send_once_connected(mut socket: RouterSendHalf, message: ZmqMessage) {
    for _ in 0..500 {
        if socket.send(message.clone()).await.is_ok() {
            return;
        }
        sleep(Duration::from_millis(20)).await;
    }
    log::line("a cell waits for input from a client that has no stdin channel");
}
