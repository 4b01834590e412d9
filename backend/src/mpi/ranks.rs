//! Messages between ranks, and the patterns that are built of them. No arithmetic is left to MPI, which is free to
//! group a sum as it likes.

use std::sync::Mutex;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::split::Split;
use crate::failure::{Failure, Fault};

/// A rank that cannot get this many elements cannot go on at all, as with any small allocation.
pub(super) const ALWAYS_AVAILABLE: u64 = 1 << 16;

/// All that this target needs of MPI. It is only called from the thread that started the run.
pub trait Link: Sync {
    fn rank(&self) -> usize;

    fn ranks(&self) -> usize;

    /// Sends each message to its rank, and meanwhile receives the next one from each of `senders`.
    fn exchange(&self, messages: &[(usize, Vec<u8>)], senders: &[usize]) -> Vec<Vec<u8>>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// Over all messages.
    pub bytes: u64,
    /// The longest chain of messages in which each waits for the one before.
    pub rounds: u32,
}

pub struct Ranks<'a> {
    link: &'a dyn Link,
    pub rank: usize,
    pub count: usize,
    traffic: Mutex<Traffic>,
}

impl<'a> Ranks<'a> {
    pub fn new(link: &'a dyn Link) -> Self {
        Self { link, rank: link.rank(), count: link.ranks(), traffic: Mutex::default() }
    }

    pub(super) fn split(&self, length: u64) -> Split {
        Split::new(length, self.count)
    }

    /// Each message ends with the round that it is sent in.
    pub(super) fn exchange(&self, mut messages: Vec<(usize, Vec<u8>)>, senders: &[usize]) -> Vec<Vec<u8>> {
        let mut traffic = self.traffic.lock().expect("no thread panics");
        traffic.rounds = traffic.rounds.saturating_add(u32::from(!messages.is_empty()));
        for (_, message) in &mut messages {
            message.extend(traffic.rounds.to_le_bytes());
            traffic.bytes += message.len() as u64;
        }
        let mut received = self.link.exchange(&messages, senders);
        for message in &mut received {
            let (payload, &round) = message.split_last_chunk().expect("a message ends with its round");
            traffic.rounds = traffic.rounds.max(u32::from_le_bytes(round));
            message.truncate(payload.len());
        }
        received
    }

    pub(super) fn send(&self, to: usize, value: &impl Serialize) {
        let message = postcard::to_stdvec(value).expect("every message can be encoded");
        self.exchange(vec![(to, message)], &[]);
    }

    pub(super) fn receive<T: DeserializeOwned>(&self, from: usize) -> T {
        postcard::from_bytes(&self.exchange(Vec::new(), &[from])[0]).expect("all ranks run one program")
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
        let value = self.parent().map(|parent| self.receive(parent)).or(value).expect("rank 0 has a value");
        self.children(self.count).rev().for_each(|child| self.send(child, &value));
        value
    }

    /// What the lowest rank that has anything has, and that rank.
    pub(super) fn first<T: Serialize + DeserializeOwned>(&self, own: Option<T>) -> Option<(T, usize)> {
        let keep_first = |first: &mut Option<_>, later, _| *first = first.take().or(later);
        self.broadcast(self.combine(self.count, own.map(|own| (own, self.rank)), keep_first))
    }

    /// Fails on all ranks if it does on any.
    pub fn agree<T>(&self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        match self.first(outcome.as_ref().err().map(|failure| failure.message.clone())) {
            Some((message, rank)) if rank != self.rank => {
                Err(Failure::run(format!("on rank {rank}: {message}")))
            }
            _ => outcome,
        }
    }

    /// Gives all ranks the fault of the lowest that has one.
    pub(super) fn agree_on_fault<T, E: Copy + Serialize + DeserializeOwned>(
        &self,
        outcome: Result<T, E>,
    ) -> Result<T, E> {
        self.first(outcome.as_ref().err().copied()).map_or(outcome, |(fault, _)| Err(fault))
    }

    /// Fails on all ranks if an allocation did on any. They must all give the same `most`, the most that any asked for.
    pub(super) fn agree_on_memory<T>(&self, most: u64, allocated: Result<T, Fault>) -> Result<T, Fault> {
        if most <= ALWAYS_AVAILABLE {
            return Ok(allocated.expect("there is memory for a small column"));
        }
        self.agree_on_fault(allocated)
    }

    fn parent(&self) -> Option<usize> {
        (self.rank > 0).then(|| self.rank & (self.rank - 1))
    }

    /// Nearest first.
    fn children(&self, among: usize) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let rank = self.rank;
        (0..rank.trailing_zeros()).map(move |level| rank + (1 << level)).filter(move |&child| child < among)
    }

    /// Rank 0 gets the traffic of all ranks during `work`.
    pub(super) fn counting_traffic<T>(&self, work: impl FnOnce() -> T) -> (T, Traffic) {
        let restart = || std::mem::take(&mut *self.traffic.lock().expect("no thread panics"));
        restart();
        let result = work();
        let all = self.combine(self.count, restart(), |all, more, _| {
            *all = Traffic { bytes: all.bytes + more.bytes, rounds: all.rounds.max(more.rounds) }
        });
        (result, all.unwrap_or_default())
    }
}
