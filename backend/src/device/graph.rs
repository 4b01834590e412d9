//! What the host hands to the device: buffers, and tasks in parts that barriers separate.

use std::fmt;
use std::ops::{AddAssign, Index, Range};

use lanekeeper_plan::planner::{Plan, TaskId};
use lanekeeper_plan::program::{LoopId, ValueId};

use super::chunks::Chunks;

pub(super) struct Graph {
    pub(super) plan: Plan,
    pub(super) buffers: Vec<Buffer>,
    /// For each value that is stored.
    pub(super) homes: Vec<Option<BufferId>>,
    /// For each task of the plan that is a pass.
    pub(super) passes: Vec<Option<Chunks>>,
    /// What runs once.
    pub(super) submitted: Vec<Step>,
    /// For each loop.
    pub(super) bodies: Vec<Body>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct BufferId(pub(super) u32);

#[derive(Clone, Copy, Debug)]
pub(super) struct Buffer {
    pub(super) role: Role,
    /// The first value that it holds, or that its partials lead to.
    pub(super) value: ValueId,
    /// In elements, or for partials in chunks.
    pub(super) length: u64,
    /// The rows that are tracked as one.
    pub(super) granule: u64,
    pub(super) bytes: u64,
    /// How many accesses and loops must retire before it is freed. Fan-in reduction never lowers this.
    pub(super) consumers: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It lasts for the whole run, and takes none of the capacity.
    Scalar,
    Column,
    /// What the chunks of a pass leave for its merge.
    Partials,
}

impl Buffer {
    pub(super) fn granules(&self) -> u32 {
        self.length.div_ceil(self.granule) as u32
    }

    pub(super) fn granules_of(&self, rows: Range<u64>) -> Range<u32> {
        (rows.start / self.granule) as u32..rows.end.div_ceil(self.granule) as u32
    }

    /// One past the real granules. Between two fences it stands for them all.
    pub(super) fn fenced(&self) -> Range<u32> {
        self.granules()..self.granules() + 1
    }

    pub(super) fn rows(&self, granule: u32) -> Range<u64> {
        let start = u64::from(granule) * self.granule;
        start..self.length.min(start + self.granule)
    }
}

pub(super) enum Step {
    Allocate(BufferId),
    /// A barrier follows it.
    Part(Part),
    Loop(LoopId),
}

/// A loop's tick, recorded once.
#[derive(Default)]
pub(super) struct Body {
    pub(super) steps: Vec<Step>,
    /// The buffers that count the whole loop as one consumer.
    pub(super) held: Vec<BufferId>,
    /// The buffers that a tick writes, which the next must not read before it writes them again.
    pub(super) written: Vec<BufferId>,
    /// The values that hold the tick's number.
    pub(super) ticks: Vec<ValueId>,
}

/// Tasks in the order of submission. Edges join places in `tasks`, and lead from lower to higher.
pub(super) struct Part {
    /// The id of the first task. Ids rise through the whole graph.
    pub(super) first_id: u32,
    pub(super) tasks: Vec<Task>,
    /// Those that each task waits for. Their number is its fan-in count.
    pub(super) producers: Lists,
    pub(super) wakes: Lists,
    /// The producers that each task need not wait for. Only the listing and the counts read these.
    pub(super) dropped: Lists,
}

pub(super) struct Task {
    pub(super) work: Work,
    pub(super) accesses: Box<[Access]>,
    pub(super) nanoseconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Work {
    /// One granule.
    CopyIn(ValueId, u32),
    CopyOut(ValueId, u32),
    Scalars(TaskId),
    Chunk(TaskId, u32),
    Merge(TaskId),
    /// Completes the scans of one chunk.
    Bases(TaskId, u32),
    /// Stands on either side of the chunks that gather from a column, so that each needs one edge and not one
    /// for every granule.
    Fence(ValueId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(into = "&str")]
pub enum Kind {
    CopyIn,
    CopyOut,
    Scalars,
    Chunk,
    Merge,
    Bases,
    Fence,
    /// The copy of a loop's seeds into its carries.
    Seeds,
}

impl From<Kind> for &str {
    fn from(kind: Kind) -> Self {
        kind.name()
    }
}

impl Kind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::CopyIn => "copy-in",
            Self::CopyOut => "copy-out",
            Self::Scalars => "scalars",
            Self::Chunk => "chunk",
            Self::Merge => "merge",
            Self::Bases => "bases",
            Self::Fence => "fence",
            Self::Seeds => "seeds",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Access {
    pub(super) buffer: BufferId,
    pub(super) granules: Range<u32>,
    /// What a read must find there, or what a write leaves.
    pub(super) value: ValueId,
    pub(super) is_write: bool,
    /// Whether it is among the buffer's consumers. Inside a loop, the loop holds the columns.
    pub(super) is_counted: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Counts {
    pub tasks: u64,
    pub edges_built: u64,
    pub edges_dropped: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.tasks += more.tasks;
        self.edges_built += more.edges_built;
        self.edges_dropped += more.edges_dropped;
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tasks, edges_built, edges_dropped } = *self;
        let share = 100.0 * edges_dropped as f64 / edges_built.max(1) as f64;
        write!(formatter, "tasks {tasks}, edges built {edges_built}, dropped {edges_dropped} ({share:.0}%)")
    }
}

impl Part {
    pub(super) fn new(first_id: u32, tasks: Vec<Task>, producers: Lists, dropped: Lists) -> Self {
        Self { first_id, tasks, wakes: producers.reversed(), producers, dropped }
    }

    pub(super) fn counts(&self, tasks: Range<usize>) -> Counts {
        let [kept, dropped] = [&self.producers, &self.dropped].map(|lists| lists.total(tasks.clone()));
        Counts { tasks: tasks.len() as u64, edges_built: kept + dropped, edges_dropped: dropped }
    }
}

pub(super) fn parts(steps: &[Step]) -> impl Iterator<Item = &Part> {
    steps.iter().filter_map(|step| if let Step::Part(part) = step { Some(part) } else { None })
}

impl Graph {
    pub(super) fn home(&self, value: ValueId) -> BufferId {
        self.homes[value.index()].expect("no task touches a fused value")
    }

    pub(super) fn pass(&self, task: TaskId) -> &Chunks {
        self.passes[task.0 as usize].as_ref().expect("the task is a pass")
    }

    pub(super) fn recorded_parts(&self) -> impl Iterator<Item = &Part> {
        self.bodies.iter().flat_map(|body| parts(&body.steps))
    }

    /// Of what is submitted, and of what is recorded.
    pub(super) fn counts(&self) -> [Counts; 2] {
        let mut counts = [Counts::default(); 2];
        parts(&self.submitted).for_each(|part| counts[0] += part.counts(0..part.tasks.len()));
        self.recorded_parts().for_each(|part| counts[1] += part.counts(0..part.tasks.len()));
        counts
    }

    /// The kind of some work, and the values that it is for.
    pub(super) fn subject<'a>(&'a self, work: &'a Work) -> (Kind, &'a [ValueId]) {
        match work {
            Work::CopyIn(value, _) => (Kind::CopyIn, std::slice::from_ref(value)),
            Work::CopyOut(value, _) => (Kind::CopyOut, std::slice::from_ref(value)),
            Work::Fence(value) => (Kind::Fence, std::slice::from_ref(value)),
            Work::Scalars(task) => (Kind::Scalars, &self.plan[*task].writes),
            Work::Chunk(task, _) => (Kind::Chunk, &self.plan[*task].writes),
            Work::Merge(task) => match &self.pass(*task).code.results[..] {
                [] => (Kind::Merge, &self.plan[*task].writes),
                results => (Kind::Merge, results),
            },
            Work::Bases(task, _) => (Kind::Bases, &self.plan[*task].writes),
        }
    }
}

impl Index<BufferId> for Graph {
    type Output = Buffer;

    fn index(&self, buffer: BufferId) -> &Buffer {
        &self.buffers[buffer.0 as usize]
    }
}

/// A list of tasks for each task, in compressed sparse rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Lists {
    ends: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    pub(super) fn push(&mut self, list: &[u32]) {
        self.items.extend(list);
        self.ends.push(self.items.len() as u32);
    }

    fn start(&self, task: usize) -> usize {
        task.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
    }

    pub(super) fn of(&self, task: usize) -> &[u32] {
        &self.items[self.start(task)..self.ends[task] as usize]
    }

    fn total(&self, tasks: Range<usize>) -> u64 {
        (self.start(tasks.end) - self.start(tasks.start)) as u64
    }

    fn reversed(&self) -> Self {
        // Each entry is first a count, then a start, and once its list is filled an end.
        let mut ends = vec![0; self.ends.len()];
        self.items.iter().for_each(|&item| ends[item as usize] += 1);
        ends.iter_mut().fold(0, |start, entry| start + std::mem::replace(entry, start));
        let mut items = vec![0; self.items.len()];
        for task in 0..self.ends.len() {
            for &item in self.of(task) {
                items[ends[item as usize] as usize] = task as u32;
                ends[item as usize] += 1;
            }
        }
        Self { ends, items }
    }
}
