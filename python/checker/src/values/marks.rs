//! What a value depends on, and the way that it came.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::catalogue::Row;
use crate::causes::Causes;
use crate::ir::{Name, Site};

/// How many origins of one sort a value remembers. More would change no verdict.
const MAX_ALIKE: usize = 8;
/// How many steps of the way from an origin are remembered.
pub(crate) const MAX_STEPS: u32 = 48;

/// Where something starts to move, or to be unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    pub(crate) site: Site,
    /// There is none for what cannot be seen.
    pub(crate) row: Option<&'static Row>,
    /// The qualified name of what is called. Without a row, why it cannot be seen.
    pub(crate) callee: Name,
    pub(crate) is_numpy: bool,
    pub(crate) in_numba: bool,
    pub(crate) members_are_texts: bool,
    /// The expression that a set is walked through.
    pub(crate) walked: Option<Site>,
}

impl Source {
    pub(crate) fn new(site: Site, row: Option<&'static Row>, callee: Name) -> Self {
        Self { site, row, callee, is_numpy: false, in_numba: false, members_are_texts: false, walked: None }
    }
}

/// What about a value depends on an origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Aspect {
    /// Its bits move.
    Bits,
    /// It has the right members, in an arbitrary order.
    Order,
    /// It comes from the current member of a loop in an arbitrary order. That matters if it outlives the iteration.
    Member,
    /// It counts the iterations so far of a loop in an arbitrary order.
    Position,
    /// It is a number of workers, or a rank.
    Count,
    /// It has one member for each worker.
    Split,
    /// It is one worker's share of the data, or an exact result for that share.
    Piece,
    /// It comes from code that cannot be seen.
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum StepKind {
    Assigned,
    Stored,
    Passed,
    Returned,
    Tested,
    Summed,
    Positioned,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub(crate) kind: StepKind,
    pub(crate) site: Site,
    /// The step before, which is nearer to the origin.
    pub(crate) earlier: Option<Arc<Step>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) source: Arc<Source>,
    pub(crate) aspect: Aspect,
    pub(crate) causes: Causes,
    /// Whether it gives no more warnings, as it has given one or has passed an `approx`.
    pub(crate) is_quiet: bool,
    /// Whether it is known to move only the elements of an array that has it, and not the shape.
    pub(crate) spares_shape: bool,
    /// How many steps and other origins lie between the origin and here.
    pub(crate) distance: u32,
    pub(crate) trail: Option<Arc<Step>>,
}

/// The trail is left out, as it is long and seldom the only difference.
impl Hash for Mark {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.origin(), self.aspect, self.distance).hash(state);
    }
}

impl Mark {
    pub(crate) fn new(source: Source, aspect: Aspect, causes: Causes) -> Self {
        Self {
            source: Arc::new(source),
            aspect,
            causes,
            is_quiet: false,
            spares_shape: false,
            distance: 0,
            trail: None,
        }
    }

    pub(crate) fn origin(&self) -> Site {
        self.source.site
    }

    pub(crate) fn turned(&self, aspect: Aspect) -> Self {
        Self { aspect, ..self.clone() }
    }

    pub(crate) fn quiet(&self) -> Self {
        Self { is_quiet: true, ..self.clone() }
    }

    pub(crate) fn stepped(&self, kind: StepKind, site: Site) -> Self {
        let mut mark = self.clone();
        mark.distance += 1;
        if self.distance < MAX_STEPS {
            mark.trail = Some(Arc::new(Step { kind, site, earlier: self.trail.clone() }));
        }
        mark
    }

    pub(crate) fn is_alike(&self, other: &Self) -> bool {
        (self.aspect, self.causes, self.is_quiet) == (other.aspect, other.causes, other.is_quiet)
            && self.spares_shape == other.spares_shape
    }
}

/// A set of marks, which is cheap to copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Marks(Option<Arc<Vec<Mark>>>);

impl Marks {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Mark> {
        self.0.as_ref().map_or(&[][..], |marks| &marks[..]).iter()
    }

    pub(crate) fn has(&self, aspect: Aspect) -> bool {
        self.iter().any(|mark| mark.aspect == aspect)
    }

    pub(crate) fn has_from(&self, aspect: Aspect, origin: Site) -> bool {
        self.iter().any(|mark| mark.aspect == aspect && mark.origin() == origin)
    }

    /// Whether adding `other` would tell nothing new.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        other.iter().all(|new| {
            let alike = || self.iter().filter(|mark| mark.is_alike(new));
            alike().any(|mark| mark.origin() == new.origin()) || alike().count() >= MAX_ALIKE
        })
    }

    /// Of two ways from one origin the shorter is kept, and of too many origins the nearest.
    pub(crate) fn add(&mut self, new: Mark) {
        if let Some(index) = self.place_for(&new) {
            self.put(index, new);
        }
    }

    /// Adds `first` as it is once it has gone the way that `rest` went from its own origin.
    pub(crate) fn add_continued(&mut self, first: &Mark, rest: &Mark) {
        let (source, trail) = (first.source.clone(), first.trail.clone());
        let mut mark = Mark { source, trail, distance: first.distance + rest.distance, ..rest.clone() };
        let Some(index) = self.place_for(&mark) else { return };
        let steps: Vec<_> =
            std::iter::successors(rest.trail.as_deref(), |step| step.earlier.as_deref()).collect();
        for step in steps.into_iter().rev().take(MAX_STEPS.saturating_sub(first.distance) as usize) {
            mark.trail = Some(Arc::new(Step { earlier: mark.trail, ..*step }));
        }
        self.put(index, mark);
    }

    /// The index of the mark that `new` would replace, or else the end. There is none if it is not worth keeping.
    fn place_for(&self, new: &Mark) -> Option<usize> {
        let (mut alike, mut farthest) = (0, (0, 0));
        for (index, mark) in self.iter().enumerate().filter(|(_, mark)| mark.is_alike(new)) {
            // The nodes are compared first, since they nearly always settle it.
            if mark.source.site.node == new.source.site.node && mark.origin() == new.origin() {
                return (mark.distance > new.distance).then_some(index);
            }
            alike += 1;
            farthest = farthest.max((mark.distance, index));
        }
        let (distance, index) = farthest;
        if alike < MAX_ALIKE { Some(self.iter().len()) } else { (distance > new.distance).then_some(index) }
    }

    fn put(&mut self, index: usize, new: Mark) {
        let marks = Arc::make_mut(self.0.get_or_insert_default());
        if index < marks.len() { marks[index] = new } else { marks.push(new) }
    }

    /// A set of marks among which there are no rivals, as those of another set are.
    fn of_distinct(marks: impl Iterator<Item = Mark>) -> Self {
        let marks: Vec<_> = marks.collect();
        Self((!marks.is_empty()).then(|| Arc::new(marks)))
    }

    pub(crate) fn filter(&self, keep: impl Fn(&Mark) -> bool) -> Self {
        if self.iter().all(&keep) {
            return self.clone();
        }
        Self::of_distinct(self.iter().filter(|mark| keep(mark)).cloned())
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        match (&self.0, &other.0) {
            (None, _) => self.0.clone_from(&other.0),
            (Some(own), Some(others)) if Arc::ptr_eq(own, others) => {}
            _ => {
                for mark in other.iter() {
                    if let Some(index) = self.place_for(mark) {
                        self.put(index, mark.clone());
                    }
                }
            }
        }
    }

    pub(crate) fn and(mut self, other: &Self) -> Self {
        self.extend(other);
        self
    }

    pub(crate) fn filter_map(&self, change: impl FnMut(&Mark) -> Option<Mark>) -> Self {
        self.iter().filter_map(change).collect()
    }

    pub(crate) fn only(&self, aspects: &[Aspect]) -> Self {
        self.filter(|mark| aspects.contains(&mark.aspect))
    }

    pub(crate) fn without(&self, aspects: &[Aspect]) -> Self {
        self.filter(|mark| !aspects.contains(&mark.aspect))
    }

    pub(crate) fn turned(&self, from: &[Aspect], to: Aspect) -> Self {
        if !self.iter().any(|mark| from.contains(&mark.aspect)) {
            return self.clone();
        }
        self.filter_map(|mark| Some(if from.contains(&mark.aspect) { mark.turned(to) } else { mark.clone() }))
    }

    pub(crate) fn stepped(&self, kind: StepKind, site: Site) -> Self {
        Self::of_distinct(self.iter().map(|mark| mark.stepped(kind, site)))
    }

    /// The same marks, but with no more warnings about order.
    pub(crate) fn with_quiet_order(&self) -> Self {
        self.filter_map(|mark| Some(if mark.aspect == Aspect::Order { mark.quiet() } else { mark.clone() }))
    }

    /// The marks that a value gives to what it may choose or size, as a test, a mask or a count does.
    pub(crate) fn shaping(&self) -> Self {
        if !self.iter().any(|mark| mark.spares_shape) {
            return self.clone();
        }
        self.filter_map(|mark| Some(Mark { spares_shape: false, ..mark.clone() }))
    }

    /// The marks of the shape of an array that has these.
    pub(crate) fn of_shape(&self) -> Self {
        self.filter(|mark| !mark.spares_shape)
    }

    /// The marks of something that is picked by its position.
    pub(crate) fn positioned(&self, site: Site) -> Self {
        if !self.has(Aspect::Order) && !self.has(Aspect::Split) {
            return self.clone();
        }
        self.filter_map(|mark| {
            Some(match mark.aspect {
                Aspect::Order => mark.turned(Aspect::Bits).stepped(StepKind::Positioned, site),
                Aspect::Split => mark.turned(Aspect::Piece),
                _ => mark.clone(),
            })
        })
    }
}

impl FromIterator<Mark> for Marks {
    fn from_iter<I: IntoIterator<Item = Mark>>(all: I) -> Self {
        let mut marks = Self::default();
        all.into_iter().for_each(|mark| marks.add(mark));
        marks
    }
}

impl From<Mark> for Marks {
    fn from(mark: Mark) -> Self {
        Self(Some(Arc::new(vec![mark])))
    }
}
