//! Fan-in reduction. An edge from P only says "wait for P", so it is dropped if another producer of the same
//! task already waits for P.

use std::ops::Range;

const WORD_BITS: usize = u64::BITS as usize;

/// The ancestors of the latest tasks. Bit `d - 1` of a task's row is set if it waits for the task `d` before it.
///
/// A window as wide as the graph is long holds the exact closure, and leaves the transitive reduction.
pub(super) struct Window {
    width: usize,
    words_per_row: usize,
    /// A ring of `width` rows.
    rows: Vec<u64>,
    /// The row of the task that is being added.
    row: Vec<u64>,
    next_task: usize,
}

impl Window {
    /// A width of 0 drops nothing.
    pub(super) fn new(width: usize) -> Self {
        let words_per_row = width.div_ceil(WORD_BITS);
        Self { width, words_per_row, rows: Vec::new(), row: vec![0; words_per_row], next_task: 0 }
    }

    /// Takes the distinct producers of the next task, and returns those that it need not wait for. Both lists
    /// keep their order.
    pub(super) fn reduce(&mut self, producers: &mut Vec<u32>) -> Vec<u32> {
        let task = self.next_task;
        self.next_task += 1;
        if self.width == 0 {
            return Vec::new();
        }
        let distance_to = |producer: u32| task - producer as usize;

        // The row starts as the ancestors of the producers. A producer that is among those is implied.
        self.row.fill(0);
        for &producer in producers.iter() {
            if distance_to(producer) <= self.width {
                let ancestors = &self.rows[self.ring_range(producer as usize)];
                add_shifted(&mut self.row, ancestors, distance_to(producer));
            }
        }
        let is_implied = |producer: &mut u32| {
            let distance = distance_to(*producer);
            let (word, mask) = bit_at(distance);
            distance <= self.width && self.row[word] & mask != 0
        };
        let dropped: Vec<u32> = producers.extract_if(.., is_implied).collect();
        assert!(dropped.is_empty() || !producers.is_empty(), "a task that had a producer keeps one");

        for &producer in producers.iter() {
            if distance_to(producer) <= self.width {
                let (word, mask) = bit_at(distance_to(producer));
                self.row[word] |= mask;
            }
        }
        if task < self.width {
            self.rows.extend_from_slice(&self.row);
        } else {
            let range = self.ring_range(task);
            self.rows[range].copy_from_slice(&self.row);
        }
        dropped
    }

    /// Returns where a task's row is in `rows`.
    fn ring_range(&self, task: usize) -> Range<usize> {
        let start = task % self.width * self.words_per_row;
        start..start + self.words_per_row
    }
}

/// Returns the word of a row, and the mask within it, for the task that is `distance` before the row's own.
fn bit_at(distance: usize) -> (usize, u64) {
    ((distance - 1) / WORD_BITS, 1 << ((distance - 1) % WORD_BITS))
}

/// Computes `row |= ancestors << distance`. What is shifted past the end is lost, and never wraps.
fn add_shifted(row: &mut [u64], ancestors: &[u64], distance: usize) {
    let mut carried = 0;
    for (word, &source) in row[distance / WORD_BITS..].iter_mut().zip(ancestors) {
        let shifted = u128::from(source) << (distance % WORD_BITS);
        *word |= shifted as u64 | carried;
        carried = (shifted >> WORD_BITS) as u64;
    }
}

#[cfg(test)]
mod tests {
    use petgraph::adj::UnweightedList;
    use petgraph::algo::tred::dag_transitive_reduction_closure;
    use petgraph::visit::IntoNeighbors;

    use super::*;

    type Producers = Vec<Vec<u32>>;

    fn reduced(graph: &Producers, width: usize) -> Producers {
        let mut window = Window::new(width);
        let mut graph = graph.clone();
        for producers in &mut graph {
            window.reduce(producers);
        }
        graph
    }

    /// A chain whose last task also waits for the first, which is `distance` before it.
    fn chain_with_shortcut(distance: u32) -> Producers {
        let mut graph: Producers =
            (0..=distance).map(|task| task.checked_sub(1).into_iter().collect()).collect();
        graph[distance as usize].push(0);
        graph
    }

    /// Returns petgraph's transitive reduction and closure, as sorted lists of producers.
    fn reduction_and_closure(graph: &Producers) -> [Producers; 2] {
        let mut list = UnweightedList::<u32>::new();
        for _ in graph {
            list.add_node();
        }
        for (task, producers) in (0..).zip(graph) {
            for &producer in producers {
                list.add_edge(producer, task, ());
            }
        }
        <[_; 2]>::from(dag_transitive_reduction_closure(&list)).map(|list| {
            let mut producers = vec![Vec::new(); graph.len()];
            for producer in 0..graph.len() as u32 {
                for task in list.neighbors(producer) {
                    producers[task as usize].push(producer);
                }
            }
            producers
        })
    }

    #[test]
    fn a_diamond_loses_only_its_shortcut() {
        let diamond = vec![vec![], vec![0], vec![0], vec![0, 1, 2]];
        assert_eq!(reduced(&diamond, 64), [vec![], vec![0], vec![0], vec![1, 2]]);
        assert_eq!(reduced(&diamond, 0), diamond);
    }

    #[test]
    fn a_long_chain_keeps_one_edge_a_task() {
        let chain: Producers = (0..5000u32).map(|task| (task.saturating_sub(64)..task).collect()).collect();
        assert!((0..).zip(&reduced(&chain, 64)[1..]).all(|(before, producers)| *producers == [before]));
    }

    #[test]
    fn roots_and_independent_producers_are_left_alone() {
        let graph = vec![vec![], vec![], vec![], vec![2, 0, 1], vec![]];
        assert_eq!(reduced(&graph, 64), graph);
    }

    #[test]
    fn an_edge_is_dropped_up_to_the_windows_edge_and_kept_beyond() {
        for width in [2, 63, 64, 65, 128, 1000] {
            let last = |distance| reduced(&chain_with_shortcut(distance), width as usize).pop().unwrap();
            assert_eq!(last(width), [width - 1]);
            assert_eq!(last(width + 1), [width, 0]);
        }
    }

    #[test]
    fn a_shift_by_the_whole_word_covers_nothing() {
        // Task 1 waits for the task before it. Unshifted, that bit would say that task 65 waits for task 64.
        let mut graph = vec![vec![]; 66];
        graph[1] = vec![0];
        graph[65] = vec![1, 64];
        assert_eq!(reduced(&graph, 64), graph);
    }

    #[test]
    fn surviving_edges_keep_their_order() {
        let graph = vec![vec![], vec![], vec![], vec![], vec![1], vec![3, 1, 0, 4, 2]];
        assert_eq!(reduced(&graph, 64)[5], [3, 0, 4, 2]);
    }

    #[test]
    fn random_graphs_keep_their_reachability_and_the_exact_path_is_the_transitive_reduction() {
        let mut only_exact = 0;
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let tasks = if seed < 4 { 1024 } else { random.u32(1..300) };
            let reach = 2 << (seed % 10);
            let producers = |task: u32| {
                let count = random.usize(..6);
                let mut producers = random.choose_multiple(task.saturating_sub(reach)..task, count);
                producers.sort_unstable();
                producers
            };
            let graph: Producers = (0..tasks).map(producers).collect();
            let [reduction, closure] = reduction_and_closure(&graph);
            assert!(reduced(&graph, 1024) == reduction, "seed {seed}");
            for width in [1, 7, 64, 200] {
                assert!(
                    reduction_and_closure(&reduced(&graph, width))[1] == closure,
                    "seed {seed}, width {width}"
                );
            }
            only_exact += usize::from(reduced(&graph, 64) != reduction);
        }
        assert!(only_exact >= 10, "only {only_exact} graphs reach past the window");
    }
}
