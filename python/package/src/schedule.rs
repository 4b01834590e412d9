//! Where and how calls run.

use lanekeeper_backend::cpu::{self, Simd};
use lanekeeper_backend::device;
use lanekeeper_backend::target::Target;
use lanekeeper_plan::planner;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A target with all its options. What is left out has the command line's default.
#[pyclass(frozen, module = "lanekeeper._native")]
pub(crate) struct Schedule {
    pub(crate) target: Target,
    /// The CPU's options, even if it is not the target.
    pub(crate) cpu: cpu::Schedule,
    #[pyo3(get)]
    pub(crate) workers: usize,
}

#[pymethods]
impl Schedule {
    #[new]
    #[pyo3(signature = (*, workers=None, simd=None, tile=None, target=None, seed=None))]
    fn new(
        workers: Option<usize>,
        simd: Option<&str>,
        tile: Option<usize>,
        target: Option<&str>,
        seed: Option<u64>,
    ) -> PyResult<Self> {
        let default = cpu::Schedule::default();
        let cpu = cpu::Schedule {
            workers: workers.unwrap_or(default.workers),
            simd: simd.map_or(Ok(default.simd), simd_named)?,
            tile: tile.unwrap_or(default.tile),
        };
        let target = match target.unwrap_or("cpu") {
            "cpu" => Target::Cpu(cpu, planner::Options::default()),
            "oracle" => Target::Oracle,
            "device" => {
                let default = device::Options::default();
                let (cores, seed) = (workers.unwrap_or(default.cores), seed.unwrap_or(default.seed));
                Target::Device(device::Options { cores, seed, ..default })
            }
            other => {
                let message = format!("`target` is {other:?}, but must be \"cpu\", \"oracle\" or \"device\"");
                return Err(PyValueError::new_err(message));
            }
        };
        Ok(Self { target, cpu, workers: cpu.workers })
    }
}

fn simd_named(name: &str) -> PyResult<Simd> {
    name.parse().map_err(|error| PyValueError::new_err(format!("`simd` is {name:?}; {error}")))
}
