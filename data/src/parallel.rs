//! Runs pieces of work on several threads, and gives their results in order.
//!
//! The threads end with each call. A pool that outlived it would hang in the child of a `fork`.

use std::sync::{Mutex, mpsc};
use std::thread;

/// How many results may wait for their turn, for each thread. This bounds the memory that they hold.
const RESULTS_AHEAD: usize = 3;

/// Does `work` on each item, and hands the results to `take` in the order of the items, on the calling thread.
/// It ends at the first error of `take`. No thread is started if `threads` is 1 or there is at most one item.
pub(crate) fn in_order<T, R: Send, E>(
    threads: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    take: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let threads = threads.min(items.size_hint().1.unwrap_or(usize::MAX));
    if threads <= 1 {
        return items.map(work).try_for_each(take);
    }
    let items = Mutex::new(items.fuse());
    // Each item has a channel for its result, and those channels queue in the order of the items.
    let (queue, results) = mpsc::sync_channel(RESULTS_AHEAD * threads);
    let work_on_items = |queue: mpsc::SyncSender<mpsc::Receiver<R>>| -> Option<()> {
        loop {
            let (sender, result) = mpsc::sync_channel(1);
            let mut items = items.lock().ok()?;
            let item = items.next()?;
            queue.send(result).ok()?;
            drop(items);
            sender.send(work(item)).ok()?;
        }
    };
    thread::scope(|scope| {
        let mut has_threads = false;
        for _ in 0..threads {
            let queue = queue.clone();
            has_threads |= thread::Builder::new().spawn_scoped(scope, || work_on_items(queue)).is_ok();
        }
        drop(queue);
        if !has_threads {
            return items.lock().expect("no thread has held the lock").by_ref().map(&work).try_for_each(take);
        }
        // A result is lacking only if its thread panicked, and the scope passes that on.
        results.into_iter().map_while(|result| result.recv().ok()).try_for_each(take)
    })
}

/// The results of `work` in the order of the items, or the error of the first item that has one.
pub(crate) fn try_map<T, R: Send, E: Send>(
    threads: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let mut results = Vec::new();
    in_order(threads, items, work, |result| result.map(|result| results.push(result)))?;
    Ok(results)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_and_the_first_error_follow_the_order_of_the_items() {
        for threads in [1, 2, 7] {
            let doubled = try_map(threads, 0..200, |item| Ok::<_, ()>(2 * item));
            assert_eq!(doubled, Ok((0..400).step_by(2).collect()));
            // The items never end, so this also shows that an error stops the threads.
            let failed = try_map(threads, 0.., |item: u64| if item < 50 { Ok(item) } else { Err(item) });
            assert_eq!(failed, Err(50));
        }
    }
}
