//! Messages between ranks, and the patterns that are built of them. No arithmetic is left to MPI, which is free to
//! group a sum as it likes.

use std::sync::Mutex;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::split::RowSplit;
use crate::failure::{Failure, Fault};

/// A rank that cannot get this many elements cannot go on at all, as with any small allocation.
pub(super) const ALWAYS_AVAILABLE: u64 = 1 << 16;

/// All that this target needs of MPI. It is only called from the thread that started the run.
pub trait Transport: Sync {
    fn rank(&self) -> usize;

    fn ranks(&self) -> usize;

    /// Sends each message to its rank, and meanwhile receives the next one from each of `senders`.
    fn exchange(&self, messages: &[(usize, Vec<u8>)], senders: &[usize]) -> Vec<Vec<u8>>;
}

/// How much the ranks have sent each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// The sizes of all the messages together.
    pub bytes: u64,
    /// The longest chain of messages in which each waits for the one before.
    pub rounds: u32,
}

/// All the ranks of a job, as one of them sees them.
pub struct Ranks<'a> {
    transport: &'a dyn Transport,
    pub rank: usize,
    pub count: usize,
    traffic: Mutex<Traffic>,
}

impl<'a> Ranks<'a> {
    pub fn new(transport: &'a dyn Transport) -> Self {
        Self { transport, rank: transport.rank(), count: transport.ranks(), traffic: Mutex::default() }
    }

    pub(super) fn split(&self, length: u64) -> RowSplit {
        RowSplit::new(length, self.count)
    }

    /// Does a [`Transport::exchange`] and counts its traffic. To count rounds, each message carries at its end
    /// the round that it is sent in.
    pub(super) fn exchange(&self, mut messages: Vec<(usize, Vec<u8>)>, senders: &[usize]) -> Vec<Vec<u8>> {
        let mut traffic = self.traffic.lock().expect("no thread panics");
        if !messages.is_empty() {
            traffic.rounds = traffic.rounds.saturating_add(1);
        }
        for (_, message) in &mut messages {
            message.extend(traffic.rounds.to_le_bytes());
            traffic.bytes += message.len() as u64;
        }
        let mut received = self.transport.exchange(&messages, senders);
        for message in &mut received {
            let (payload, &round) = message.split_last_chunk().expect("a message ends with its round");
            traffic.rounds = traffic.rounds.max(u32::from_le_bytes(round));
            message.truncate(payload.len());
        }
        received
    }

    pub(super) fn send_bytes(&self, to: usize, message: Vec<u8>) {
        self.exchange(vec![(to, message)], &[]);
    }

    pub(super) fn receive_bytes(&self, from: usize) -> Vec<u8> {
        self.exchange(Vec::new(), &[from]).pop().expect("each sender gives one message")
    }

    pub(super) fn send(&self, to: usize, value: &impl Serialize) {
        self.send_bytes(to, postcard::to_stdvec(value).expect("every message can be encoded"));
    }

    pub(super) fn receive<T: DeserializeOwned>(&self, from: usize) -> T {
        postcard::from_bytes(&self.receive_bytes(from)).expect("all ranks run one program")
    }

    /// Joins the values of the first `among` ranks up a binary tree. Only rank 0 gets the result.
    ///
    /// `join` takes what some ranks have made, what the ranks just after them have, and the first of those ranks.
    pub(super) fn combine<T: Serialize + DeserializeOwned>(
        &self,
        among: usize,
        mut value: T,
        mut join: impl FnMut(&mut T, T, usize),
    ) -> Option<T> {
        if self.rank >= among {
            return None;
        }
        for child in self.children(among) {
            join(&mut value, self.receive(child), child);
        }
        let Some(parent) = self.parent() else { return Some(value) };
        self.send(parent, &value);
        None
    }

    /// Gives every rank the value of rank 0, which must have one.
    pub fn broadcast<T: Serialize + DeserializeOwned>(&self, value: Option<T>) -> T {
        let value = match self.parent() {
            Some(parent) => self.receive(parent),
            None => value.expect("rank 0 has a value"),
        };
        // The farthest child has the most ranks under it, so it is told first.
        for child in self.children(self.count).rev() {
            self.send(child, &value);
        }
        value
    }

    /// Gives every rank the value of the lowest rank that has one, and that rank.
    pub fn first<T: Serialize + DeserializeOwned>(&self, own: Option<T>) -> Option<(T, usize)> {
        let keep_first = |first: &mut Option<_>, later, _| {
            if first.is_none() {
                *first = later;
            }
        };
        self.broadcast(self.combine(self.count, own.map(|own| (own, self.rank)), keep_first))
    }

    /// Fails on all ranks if it does on any.
    pub fn agree<T>(&self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        match self.first(outcome.as_ref().err().map(Failure::to_remote)) {
            Some((failure, rank)) if rank != self.rank => {
                Err(Failure::OnRank { rank, failure: Box::new(failure) })
            }
            _ => outcome,
        }
    }

    /// Gives all ranks the fault of the lowest that has one.
    pub(super) fn agree_on_fault<T, E: Copy + Serialize + DeserializeOwned>(
        &self,
        outcome: Result<T, E>,
    ) -> Result<T, E> {
        match self.first(outcome.as_ref().err().copied()) {
            Some((fault, _)) => Err(fault),
            None => outcome,
        }
    }

    /// Fails on all ranks if an allocation did on any. `elements` is about how many any rank asked for.
    /// It decides whether the ranks confer at all, so they must all give the same.
    pub(super) fn agree_on_memory<T>(&self, elements: u64, allocated: Result<T, Fault>) -> Result<T, Fault> {
        if elements <= ALWAYS_AVAILABLE {
            return Ok(allocated.expect("there is memory for a small column"));
        }
        self.agree_on_fault(allocated)
    }

    /// The ranks form a binomial tree, in which clearing a rank's lowest set bit gives its parent.
    fn parent(&self) -> Option<usize> {
        (self.rank > 0).then(|| self.rank & (self.rank - 1))
    }

    /// Returns this rank's children among the first `among` ranks, nearest first.
    fn children(&self, among: usize) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let rank = self.rank;
        (0..rank.trailing_zeros()).map(move |level| rank + (1 << level)).filter(move |&child| child < among)
    }

    /// Does the `work`, and gives rank 0 the traffic that all the ranks had during it.
    pub(super) fn counting_traffic<T>(&self, work: impl FnOnce() -> T) -> (T, Traffic) {
        let restart = || std::mem::take(&mut *self.traffic.lock().expect("no thread panics"));
        restart();
        let result = work();
        let all = self.combine(self.count, restart(), |all, more, _| {
            all.bytes += more.bytes;
            all.rounds = all.rounds.max(more.rounds);
        });
        (result, all.unwrap_or_default())
    }
}
