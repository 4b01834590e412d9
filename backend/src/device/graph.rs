//! What the host hands to the device: buffers, and tasks in batches that barriers separate.

use std::fmt;
use std::ops::{AddAssign, Index, Range};

use lanekeeper_plan::planner::{Plan, TaskId};
use lanekeeper_plan::program::{ArrayKind, ArrayShapes, LoopId, Operation, ValueId};

use super::chunks::Chunks;
use super::edges::EdgeLists;

pub(super) struct TaskGraph {
    pub(super) plan: Plan,
    pub(super) buffers: Vec<DeviceBuffer>,
    /// This gives the buffer of each value that is not fused.
    pub(super) homes: Vec<Option<BufferId>>,
    /// This gives the chunks of each of the plan's tasks that is a pass.
    pub(super) passes: Vec<Option<Chunks>>,
    /// These steps are outside all loops, and so run once.
    pub(super) submitted: Vec<HostStep>,
    /// This has an entry for each loop of the program.
    pub(super) bodies: Vec<RecordedLoop>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct BufferId(pub(super) u32);

impl BufferId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for BufferId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "b{}", self.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct DeviceBuffer {
    pub(super) kind: BufferKind,
    /// The first value that it holds, or that its partials lead to.
    pub(super) value: ValueId,
    /// This counts elements or, in a buffer of partial results, chunks.
    pub(super) length: u64,
    /// A granule is this many rows, whose reads and writes are tracked as one.
    pub(super) granule: u64,
    pub(super) bytes: u64,
    /// How many accesses and loops must retire before it is freed. Fan-in reduction never lowers this.
    pub(super) consumers: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BufferKind {
    /// It lasts for the whole run, and takes none of the capacity.
    Scalar,
    Column,
    /// What the chunks of a pass leave for its merge.
    Partials,
}

impl DeviceBuffer {
    pub(super) fn granules(&self) -> u32 {
        self.length.div_ceil(self.granule) as u32
    }

    pub(super) fn granules_of(&self, rows: Range<u64>) -> Range<u32> {
        (rows.start / self.granule) as u32..rows.end.div_ceil(self.granule) as u32
    }

    /// Returns the granule just past the real ones. Between two fences it stands for them all.
    pub(super) fn fenced(&self) -> Range<u32> {
        self.granules()..self.granules() + 1
    }

    pub(super) fn rows(&self, granule: u32) -> Range<u64> {
        let start = u64::from(granule) * self.granule;
        start..self.length.min(start + self.granule)
    }
}

pub(super) enum HostStep {
    Allocate(BufferId),
    /// A barrier follows every batch.
    Batch(Batch),
    Loop(LoopId),
}

/// A loop's tick, recorded once.
#[derive(Default)]
pub(super) struct RecordedLoop {
    pub(super) steps: Vec<HostStep>,
    /// The buffers that count the whole loop as one consumer.
    pub(super) held: Vec<BufferId>,
    /// The buffers that a tick writes, which the next must not read before it writes them again.
    pub(super) written: Vec<BufferId>,
    /// The values that hold the tick's number.
    pub(super) ticks: Vec<ValueId>,
}

/// Tasks in the order of submission. Edges join indices into `tasks`, and lead from lower to higher.
pub(super) struct Batch {
    /// The id of the first task. Ids rise through the whole graph.
    pub(super) first_id: u32,
    pub(super) tasks: Vec<DeviceTask>,
    /// The tasks that each task waits for. Their number is its fan-in count.
    pub(super) producers: EdgeLists,
    /// The tasks that wait for each task.
    pub(super) wakes: EdgeLists,
    /// The producers that each task need not wait for. Only the listing and the counts read these.
    pub(super) dropped: EdgeLists,
}

pub(super) struct DeviceTask {
    pub(super) work: DeviceWork,
    pub(super) accesses: Box<[BufferAccess]>,
    pub(super) nanoseconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DeviceWork {
    /// Copies the granule with this index from the host.
    CopyIn(ValueId, u32),
    /// Copies the granule with this index to the host.
    CopyOut(ValueId, u32),
    Scalars(TaskId),
    /// Computes the whole of an array operation, such as a product or a sort.
    Array(ValueId),
    /// Runs a pass on the chunk with this index.
    Chunk(TaskId, u32),
    /// Merges the partial results of a pass's chunks.
    Merge(TaskId),
    /// Completes the scans of one chunk.
    Bases(TaskId, u32),
    /// Stands on either side of the chunks that may read any row of a column, so that each needs one edge and
    /// not one for every granule.
    Fence(ValueId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(into = "&str")]
pub enum TaskKind {
    CopyIn,
    CopyOut,
    Scalars,
    Array,
    Chunk,
    Merge,
    Bases,
    Fence,
    /// The copy of a loop's seeds into its carries.
    Seeds,
    /// The copy of what a tick leaves into a row of a history.
    History,
}

impl From<TaskKind> for &str {
    fn from(kind: TaskKind) -> Self {
        kind.name()
    }
}

impl TaskKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::CopyIn => "copy-in",
            Self::CopyOut => "copy-out",
            Self::Scalars => "scalars",
            Self::Array => "array",
            Self::Chunk => "chunk",
            Self::Merge => "merge",
            Self::Bases => "bases",
            Self::Fence => "fence",
            Self::Seeds => "seeds",
            Self::History => "history",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct BufferAccess {
    pub(super) buffer: BufferId,
    pub(super) granules: Range<u32>,
    /// What a read must find there, or what a write leaves.
    pub(super) value: ValueId,
    pub(super) mode: AccessMode,
    /// Whether it is among the buffer's consumers. Inside a loop, the loop holds the columns.
    pub(super) is_counted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AccessMode {
    Read,
    Write,
}

impl BufferAccess {
    /// An access is not counted until a task is submitted with it.
    fn new(buffer: BufferId, granules: Range<u32>, value: ValueId, mode: AccessMode) -> Self {
        Self { buffer, granules, value, mode, is_counted: false }
    }

    pub(super) fn is_write(&self) -> bool {
        self.mode == AccessMode::Write
    }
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

impl Batch {
    pub(super) fn new(
        first_id: u32,
        tasks: Vec<DeviceTask>,
        producers: EdgeLists,
        dropped: EdgeLists,
    ) -> Self {
        Self { first_id, tasks, wakes: producers.reversed(), producers, dropped }
    }

    pub(super) fn counts(&self, tasks: Range<usize>) -> Counts {
        let kept = self.producers.edge_count(tasks.clone());
        let dropped = self.dropped.edge_count(tasks.clone());
        Counts { tasks: tasks.len() as u64, edges_built: kept + dropped, edges_dropped: dropped }
    }
}

fn total_counts<'a>(batches: impl Iterator<Item = &'a Batch>) -> Counts {
    let mut total = Counts::default();
    for batch in batches {
        total += batch.counts(0..batch.tasks.len());
    }
    total
}

pub(super) fn batches(steps: &[HostStep]) -> impl Iterator<Item = &Batch> {
    steps.iter().filter_map(|step| if let HostStep::Batch(batch) = step { Some(batch) } else { None })
}

impl TaskGraph {
    pub(super) fn home(&self, value: ValueId) -> BufferId {
        self.homes[value.index()].expect("no task touches a fused value")
    }

    pub(super) fn pass(&self, task: TaskId) -> &Chunks {
        self.passes[task.0 as usize].as_ref().expect("the task is a pass")
    }

    pub(super) fn array(&self, value: ValueId) -> (ArrayKind, &ArrayShapes) {
        let program = &self.plan.program;
        let Operation::Array(kind, shapes) = program[value].operation else {
            unreachable!("an array task computes an array operation")
        };
        (kind, &program.array_shapes[shapes as usize])
    }

    pub(super) fn recorded_batches(&self) -> impl Iterator<Item = &Batch> {
        self.bodies.iter().flat_map(|body| batches(&body.steps))
    }

    pub(super) fn submitted_counts(&self) -> Counts {
        total_counts(batches(&self.submitted))
    }

    pub(super) fn recorded_counts(&self) -> Counts {
        total_counts(self.recorded_batches())
    }

    pub(super) fn access_rows(&self, value: ValueId, rows: Range<u64>, mode: AccessMode) -> BufferAccess {
        let home = self.home(value);
        BufferAccess::new(home, self[home].granules_of(rows), value, mode)
    }

    pub(super) fn access_whole(&self, value: ValueId, mode: AccessMode) -> BufferAccess {
        let home = self.home(value);
        BufferAccess::new(home, 0..self[home].granules(), value, mode)
    }

    /// Accesses the one granule that stands for the whole value between two fences.
    pub(super) fn access_fence(&self, value: ValueId, mode: AccessMode) -> BufferAccess {
        let home = self.home(value);
        BufferAccess::new(home, self[home].fenced(), value, mode)
    }

    pub(super) fn access_partials(
        &self,
        buffer: BufferId,
        partials: Range<u32>,
        mode: AccessMode,
    ) -> BufferAccess {
        BufferAccess::new(buffer, partials, self[buffer].value, mode)
    }

    /// Returns the kind of some work, and the values that it is for.
    pub(super) fn subject<'a>(&'a self, work: &'a DeviceWork) -> (TaskKind, &'a [ValueId]) {
        match work {
            DeviceWork::CopyIn(value, _) => (TaskKind::CopyIn, std::slice::from_ref(value)),
            DeviceWork::CopyOut(value, _) => (TaskKind::CopyOut, std::slice::from_ref(value)),
            DeviceWork::Fence(value) => (TaskKind::Fence, std::slice::from_ref(value)),
            DeviceWork::Array(value) => (TaskKind::Array, std::slice::from_ref(value)),
            DeviceWork::Scalars(task) => (TaskKind::Scalars, &self.plan[*task].writes),
            DeviceWork::Chunk(task, _) => (TaskKind::Chunk, &self.plan[*task].writes),
            DeviceWork::Merge(task) => match &self.pass(*task).code.results[..] {
                [] => (TaskKind::Merge, &self.plan[*task].writes),
                results => (TaskKind::Merge, results),
            },
            DeviceWork::Bases(task, _) => (TaskKind::Bases, &self.plan[*task].writes),
        }
    }
}

impl Index<BufferId> for TaskGraph {
    type Output = DeviceBuffer;

    fn index(&self, buffer: BufferId) -> &DeviceBuffer {
        &self.buffers[buffer.index()]
    }
}
