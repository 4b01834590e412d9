//! Dominators, by Lengauer and Tarjan's algorithm with path compression.
//!
//! The simpler iterative algorithm, which petgraph has, is quadratic when one column is read all along
//! a long chain. That is the usual program.

use super::Adjacency;
use crate::Poll;

const NONE: u32 = u32::MAX;

pub(super) struct Dominators {
    /// For each vertex that the entry reaches, the interval of the tree's preorder that it dominates.
    intervals: Vec<(u32, u32)>,
}

impl Dominators {
    pub(super) fn new(successors: &Adjacency, vertices: usize, entry: u32, poll: Poll) -> Self {
        let search = Search::new(successors, vertices, entry, poll);
        let immediate = search.immediate_dominators(poll);
        // A dominator is numbered before all that it dominates, so two sweeps lay the tree out.
        let mut sizes = vec![1u32; immediate.len()];
        for number in (1..immediate.len()).rev() {
            sizes[immediate[number] as usize] += sizes[number];
        }
        let mut intervals = vec![(NONE, NONE); vertices];
        let mut next_free = vec![0u32; immediate.len()];
        for (number, &parent) in immediate.iter().enumerate() {
            let start = next_free[parent as usize];
            next_free[parent as usize] += sizes[number];
            next_free[number] = start + 1;
            intervals[search.vertices[number] as usize] = (start, start + sizes[number]);
        }
        Self { intervals }
    }

    /// A number that is smaller for a vertex than for all that it dominates, or `None` if the entry does
    /// not reach it.
    pub(super) fn rank(&self, vertex: u32) -> Option<u32> {
        Some(self.intervals[vertex as usize].0).filter(|&start| start != NONE)
    }

    pub(super) fn dominates(&self, dominator: u32, vertex: u32) -> bool {
        let (start, end) = self.intervals[dominator as usize];
        self.rank(vertex).is_some_and(|rank| (start..end).contains(&rank))
    }
}

/// A depth-first search. Everything in it is indexed by the number that the search gave a vertex.
struct Search {
    vertices: Vec<u32>,
    parents: Vec<u32>,
    predecessors: Adjacency,
}

impl Search {
    fn new(successors: &Adjacency, count: usize, entry: u32, poll: Poll) -> Self {
        let mut numbers = vec![NONE; count];
        let mut vertices = Vec::new();
        let mut parents = Vec::new();
        let mut edges = Vec::new();
        let mut pending = vec![(entry, 0)];
        while let Some((vertex, from)) = pending.pop() {
            poll.at(edges.len());
            let number = &mut numbers[vertex as usize];
            if *number == NONE {
                *number = vertices.len() as u32;
                vertices.push(vertex);
                parents.push(from);
                pending.extend(successors.row(vertex as usize).iter().map(|&next| (next, *number)));
            }
            edges.push((*number, from));
        }
        Self { predecessors: Adjacency::new(vertices.len(), &edges), vertices, parents }
    }

    fn immediate_dominators(&self, poll: Poll) -> Vec<u32> {
        let count = self.vertices.len();
        let identity: Vec<u32> = (0..count as u32).collect();
        let mut forest =
            Forest { ancestors: vec![NONE; count], best: identity.clone(), semi: identity, path: Vec::new() };
        let mut immediate = vec![0; count];
        // These two hold a linked list for each semidominator, of the vertices that wait on it.
        let mut first_waiting = vec![NONE; count];
        let mut next_waiting = vec![NONE; count];
        for vertex in (1..count).rev() {
            poll.at(vertex);
            for &predecessor in self.predecessors.row(vertex) {
                let best = forest.lowest_on_path(predecessor);
                forest.semi[vertex] = forest.semi[vertex].min(forest.semi[best as usize]);
            }
            let semidominator = forest.semi[vertex] as usize;
            next_waiting[vertex] = first_waiting[semidominator];
            first_waiting[semidominator] = vertex as u32;
            let parent = self.parents[vertex];
            forest.ancestors[vertex] = parent;
            let mut waiting = std::mem::replace(&mut first_waiting[parent as usize], NONE);
            while waiting != NONE {
                let best = forest.lowest_on_path(waiting);
                let has_lower = forest.semi[best as usize] < forest.semi[waiting as usize];
                immediate[waiting as usize] = if has_lower { best } else { parent };
                waiting = next_waiting[waiting as usize];
            }
        }
        for vertex in 1..count {
            if immediate[vertex] != forest.semi[vertex] {
                immediate[vertex] = immediate[immediate[vertex] as usize];
            }
        }
        immediate
    }
}

/// The part of the search tree that has been processed, with its paths compressed.
struct Forest {
    ancestors: Vec<u32>,
    /// For each vertex, the one with the lowest semidominator on the compressed path above it.
    best: Vec<u32>,
    /// The semidominator of each vertex.
    semi: Vec<u32>,
    /// A scratch stack, so that compressing a long path needs no recursion.
    path: Vec<u32>,
}

impl Forest {
    /// The vertex with the lowest semidominator between `vertex` and the root of its tree.
    fn lowest_on_path(&mut self, vertex: u32) -> u32 {
        let mut top = vertex as usize;
        while self.ancestors[top] != NONE && self.ancestors[self.ancestors[top] as usize] != NONE {
            self.path.push(top as u32);
            top = self.ancestors[top] as usize;
        }
        while let Some(below) = self.path.pop() {
            let below = below as usize;
            let above = self.ancestors[below] as usize;
            if self.semi[self.best[above] as usize] < self.semi[self.best[below] as usize] {
                self.best[below] = self.best[above];
            }
            self.ancestors[below] = self.ancestors[above];
        }
        self.best[vertex as usize]
    }
}
