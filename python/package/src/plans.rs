//! The plans that a function has made, one for each target and set of shapes.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanekeeper_backend::target::{Target, TargetPlan};
use lanekeeper_backend::{ArgumentValue, Failure, Job, JobTemplate};
use pyo3::prelude::*;

const MAX_PLANS: usize = 64;

/// The most recently used plan comes first.
///
/// The lock is held only with the GIL, and never across Python code. So nothing waits for it, and no fork copies it
/// while it is held.
#[derive(Default)]
pub(crate) struct Plans(Mutex<VecDeque<KeptPlan>>);

struct KeptPlan {
    target: Target,
    template: Option<JobTemplate>,
    plan: Arc<TargetPlan>,
}

impl Plans {
    /// The job and the plan for some arguments, if those need no opening and their shapes have been planned for.
    pub(crate) fn for_arguments(
        &self,
        py: Python<'_>,
        target: Target,
        arguments: &[ArgumentValue],
    ) -> Option<(Job, Arc<TargetPlan>)> {
        self.find(py, target, |kept| kept.template.as_ref()?.filled(arguments))
    }

    /// A plan that serves the job, which is made and kept if there is none.
    pub(crate) fn for_job(
        &self,
        py: Python<'_>,
        target: Target,
        job: &Job,
    ) -> Result<Arc<TargetPlan>, Failure> {
        if let Some(((), plan)) = self.find(py, target, |kept| kept.plan.serves(job).then_some(())) {
            return Ok(plan);
        }
        let (plan, template) = py.detach(|| (target.plan(job), JobTemplate::of(job)));
        let plan = Arc::new(plan?);
        let mut plans = self.lock(py);
        plans.push_front(KeptPlan { target, template, plan: plan.clone() });
        plans.truncate(MAX_PLANS);
        Ok(plan)
    }

    pub(crate) fn count(&self, py: Python<'_>) -> usize {
        self.lock(py).len()
    }

    fn find<T>(
        &self,
        py: Python<'_>,
        target: Target,
        matches: impl Fn(&KeptPlan) -> Option<T>,
    ) -> Option<(T, Arc<TargetPlan>)> {
        let mut plans = self.lock(py);
        let mut candidates = plans.iter().enumerate().filter(|(_, kept)| kept.target == target);
        let (index, found) = candidates.find_map(|(index, kept)| Some((index, matches(kept)?)))?;
        if index > 0 {
            let kept = plans.remove(index)?;
            plans.push_front(kept);
        }
        Some((found, plans[0].plan.clone()))
    }

    fn lock(&self, _attached: Python<'_>) -> MutexGuard<'_, VecDeque<KeptPlan>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
