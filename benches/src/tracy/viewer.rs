//! A stand-in for Tracy's viewer, which is a program of its own and does all of Tracy's adding up.
//!
//! It takes the calls from the client over the loopback address, and sums their number and time for each
//! path. It keeps no single call, no name and no percentile, so it does less than the real viewer.

use std::io::{Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpStream};
use std::thread::JoinHandle;

use rustc_hash::FxHashMap;

/// A viewer begins with these bytes and the version of the protocol, which must be the client's.
const GREETING: &[u8] = b"TracyPrf";
const PROTOCOL: u32 = 83;
/// The client's answer is this byte and a description of itself.
const WELCOME: u8 = 1;
const DESCRIPTION_BYTES: usize = 1170;

/// Events come in frames of at most this size. Each is compressed with LZ4, and refers to those before.
const FRAME_BYTES: usize = 256 << 10;
const DICTIONARY_BYTES: usize = 64 << 10;

/// The kinds of event. A zone, which is Tracy's word for a call, begins and ends with one of three kinds
/// in a row, whose times take 8, 4 and 2 bytes.
const ZONE_BEGIN: u8 = 19;
const ZONE_END: u8 = 25;
const KEEP_ALIVE: u8 = 74;
const THREAD_CONTEXT: u8 = 75;
const SYSTEM_LOAD: u8 = 97;

pub struct Viewer {
    socket: TcpStream,
    thread: JoinHandle<Tree>,
}

impl Viewer {
    pub fn connect(port: u16) -> Self {
        let loopback: [IpAddr; 2] = [Ipv6Addr::LOCALHOST.into(), Ipv4Addr::LOCALHOST.into()];
        let addresses = loopback.map(|address| SocketAddr::new(address, port));
        let mut socket = TcpStream::connect(&addresses[..]).expect("the client listens");
        socket.write_all(&[GREETING, &PROTOCOL.to_le_bytes()].concat()).expect("the client reads");
        let mut answer = [0; 1 + DESCRIPTION_BYTES];
        let is_welcome = socket.read_exact(&mut answer).is_ok() && answer[0] == WELCOME;
        assert!(is_welcome, "the client does not speak version {PROTOCOL} of Tracy's protocol");
        let reader = socket.try_clone().expect("a descriptor is free");
        Self { socket, thread: std::thread::spawn(move || read_frames(reader)) }
    }

    /// Returns the number of calls. The client must have sent them all.
    pub fn finish(self) -> u64 {
        self.socket.shutdown(Shutdown::Read).expect("it is connected");
        let tree = std::hint::black_box(self.thread.join().expect("the events were valid"));
        tree.paths.iter().map(|path| path.calls).sum()
    }
}

fn read_frames(mut socket: TcpStream) -> Tree {
    let (mut tree, mut len) = (Tree::default(), [0; 4]);
    let (mut packed, mut frame, mut earlier) = (Vec::new(), vec![0; FRAME_BYTES], Vec::new());
    while socket.read_exact(&mut len).is_ok() {
        packed.resize(u32::from_le_bytes(len) as usize, 0);
        socket.read_exact(&mut packed).expect("a whole frame");
        let len = lz4_flex::block::decompress_into_with_dict(&packed, &mut frame, &earlier);
        let events = &frame[..len.expect("a valid frame")];
        tree.add(events);
        earlier.extend(&events[events.len().saturating_sub(DICTIONARY_BYTES)..]);
        earlier.drain(..earlier.len().saturating_sub(DICTIONARY_BYTES));
    }
    tree
}

#[derive(Default)]
struct Path {
    calls: u64,
    ticks: u64,
}

#[derive(Default)]
struct Tree {
    paths: Vec<Path>,
    /// By the caller's path and the callee's place in the source.
    index: FxHashMap<(Option<u32>, u64), u32>,
    /// The path and the start of each open call.
    stack: Vec<(u32, u64)>,
    now: u64,
}

impl Tree {
    fn add(&mut self, mut events: &[u8]) {
        while let Some(&kind) = events.split_off_first() {
            match kind {
                _ if (ZONE_BEGIN..ZONE_BEGIN + 3).contains(&kind) => {
                    self.advance(kind - ZONE_BEGIN, &mut events);
                    self.open(u64::from_le_bytes(take(&mut events)));
                }
                _ if (ZONE_END..ZONE_END + 3).contains(&kind) => {
                    self.advance(kind - ZONE_END, &mut events);
                    self.close();
                }
                THREAD_CONTEXT => (self.now, _) = (0, take::<4>(&mut events)),
                SYSTEM_LOAD => _ = take::<12>(&mut events),
                KEEP_ALIVE => {}
                // The client first describes the machine, in frames that hold no call.
                _ if self.paths.is_empty() => return,
                _ => panic!("Tracy sent an event of the unknown kind {kind}"),
            }
        }
    }

    /// An event has the ticks since the one before. Each form counts on from where the shorter one ends.
    fn advance(&mut self, form: u8, events: &mut &[u8]) {
        self.now = self.now.wrapping_add(match form {
            2 => u16::from_le_bytes(take(events)).into(),
            1 => u64::from(u32::from_le_bytes(take(events))) + (1 << 16),
            _ => u64::from_le_bytes(take(events)).wrapping_add((1 << 32) + (1 << 16)),
        });
    }

    fn open(&mut self, place: u64) {
        let caller = self.stack.last().map(|&(path, _)| path);
        let path = self.index.entry((caller, place)).or_insert_with(|| {
            self.paths.push(Path::default());
            self.paths.len() as u32 - 1
        });
        self.stack.push((*path, self.now));
    }

    fn close(&mut self) {
        let (path, start) = self.stack.pop().expect("a call is open");
        let path = &mut self.paths[path as usize];
        path.calls += 1;
        path.ticks = path.ticks.wrapping_add(self.now.wrapping_sub(start));
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
    let (first, rest) = bytes.split_first_chunk().expect("a frame holds whole events");
    *bytes = rest;
    *first
}
