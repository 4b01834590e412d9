//! The transport over a real MPI library. No other file names one.

use mpi::Threading;
use mpi::environment::Universe;
use mpi::request::{WaitGuard, scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use super::Transport;

/// MPI counts in 32 bits, so a longer message goes in pieces. The first shorter piece ends it.
const PIECE_BYTES: usize = 1 << 30;

/// MPI runs for as long as this value lives.
pub struct World {
    _universe: Universe,
}

impl World {
    /// Starts MPI, or returns `None` if this process has started it before.
    pub fn start() -> Option<Self> {
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled)?;
        // Unwinding would end MPI in good order, and so wait for ranks that are waiting for this one.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            report(panic);
            std::process::abort();
        }));
        Some(Self { _universe: universe })
    }

    /// Returns the transport that links all the ranks of the job.
    pub fn transport(&self) -> &dyn Transport {
        &WorldTransport
    }
}

impl Drop for World {
    /// A launcher kills the other ranks once one has exited with an error, so none leaves before rank 0 has spoken.
    fn drop(&mut self) {
        SimpleCommunicator::world().barrier();
    }
}

struct WorldTransport;

impl Transport for WorldTransport {
    fn rank(&self) -> usize {
        SimpleCommunicator::world().rank() as usize
    }

    fn ranks(&self) -> usize {
        SimpleCommunicator::world().size() as usize
    }

    fn exchange(&self, messages: &[(usize, Vec<u8>)], senders: &[usize]) -> Vec<Vec<u8>> {
        let world = SimpleCommunicator::world();
        let receive = |&from: &usize| {
            let next_piece = || world.process_at_rank(from as i32).receive_vec::<u8>().0;
            let mut message = next_piece();
            let mut pieces = 1;
            while message.len() == pieces * PIECE_BYTES {
                message.extend(next_piece());
                pieces += 1;
            }
            message
        };
        scope(|scope| {
            let mut sending = Vec::new();
            for (to, message) in messages {
                for start in (0..=message.len()).step_by(PIECE_BYTES) {
                    let piece = &message[start..message.len().min(start + PIECE_BYTES)];
                    sending.push(WaitGuard::from(
                        world.process_at_rank(*to as i32).immediate_send(scope, piece),
                    ));
                }
            }
            senders.iter().map(receive).collect()
        })
    }
}
