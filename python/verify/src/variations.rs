//! The runs to make, each one change away from the first, and the environment that makes each.

use std::collections::BTreeSet;
use std::env;

use lanekeeper_analysis::Cause;

use crate::findings::Unvaried;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variation {
    hash_seed: u32,
    pub(crate) threads: usize,
    /// Without a limit, each library picks the best that the machine has.
    limit: Option<InstructionSet>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum InstructionSet {
    Avx2,
    Sse4,
    /// On other architectures, only NumPy can be told to leave out its optional instructions.
    NumpyBaseline,
}

pub(crate) struct Variable {
    pub(crate) name: &'static str,
    pub(crate) value: String,
    /// The packages that heed it. With none, any script may.
    packages: &'static [&'static str],
}

impl Variable {
    pub(crate) fn matters_to(&self, used: &BTreeSet<String>) -> bool {
        is_in_use(self.packages, used)
    }
}

const BLAS: &[&str] = &["numpy", "scipy", "torch"];
const THREAD_VARIABLES: &[(&str, &[&str])] = &[
    ("OMP_NUM_THREADS", &[]),
    ("OPENBLAS_NUM_THREADS", BLAS),
    ("MKL_NUM_THREADS", BLAS),
    #[cfg(target_os = "macos")]
    ("VECLIB_MAXIMUM_THREADS", BLAS),
    ("NUMBA_NUM_THREADS", &["numba"]),
    ("NUMEXPR_NUM_THREADS", &["numexpr"]),
    ("POLARS_MAX_THREADS", &["polars"]),
    ("LOKY_MAX_CPU_COUNT", &["joblib"]),
];

/// How one library is limited to an instruction set.
struct Switch {
    library: &'static str,
    packages: &'static [&'static str],
    /// The first is the one to set. If the environment has any, it has made its own choice.
    variables: &'static [&'static str],
    avx2: Option<&'static str>,
    sse4: &'static str,
}

const NUMPY: &str = "NPY_DISABLE_CPU_FEATURES";
const NUMBA: &str = "NUMBA_CPU_NAME";
const GLIBC: &str = "GLIBC_TUNABLES";

#[rustfmt::skip]
const SWITCHES: &[Switch] = &[
    Switch { library: "OpenBLAS", packages: BLAS, variables: &["OPENBLAS_CORETYPE"], avx2: Some("Haswell"), sse4: "Nehalem" },
    // Its value is the list of features that the first run reported.
    Switch { library: "NumPy", packages: &["numpy"], variables: &[NUMPY, "NPY_ENABLE_CPU_FEATURES"], avx2: None, sse4: "" },
    Switch { library: "Numba", packages: &["numba"], variables: &[NUMBA, "NUMBA_CPU_FEATURES"], avx2: Some("haswell"), sse4: "nehalem" },
    Switch { library: "MKL", packages: BLAS, variables: &["MKL_ENABLE_INSTRUCTIONS", "MKL_CBWR"], avx2: Some("AVX2"), sse4: "SSE4_2" },
    Switch { library: "PyTorch", packages: &["torch"], variables: &["ATEN_CPU_CAPABILITY"], avx2: Some("avx2"), sse4: "default" },
    Switch { library: "oneDNN", packages: &["torch", "tensorflow"], variables: &["ONEDNN_MAX_CPU_ISA"], avx2: Some("AVX2"), sse4: "SSE41" },
    Switch { library: "Arrow", packages: &["pyarrow"], variables: &["ARROW_USER_SIMD_LEVEL"], avx2: Some("AVX2"), sse4: "SSE4_2" },
    // Before version 2.33, the names end in `_Usable`.
    Switch { library: "glibc", packages: &[], variables: &[GLIBC], avx2: None, sse4: "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4,-AVX2_Usable,-FMA_Usable" },
];

const FIXED_INSTRUCTION_SETS: &[(&str, &str)] = &[("polars", "Polars"), ("duckdb", "DuckDB"), ("jax", "JAX")];
const FIXED_WORKERS: &[(&str, &str)] = &[("duckdb", "DuckDB"), ("jax", "JAX"), ("mpi4py", "MPI")];

impl Variation {
    /// It has two threads, so that repeating it can show a race.
    pub(crate) const FIRST: Self = Self { hash_seed: 1, threads: 2, limit: None };

    /// The runs that follow the first, with the cause `run` foremost. A set of two has only two orders, so there
    /// are two more hash seeds.
    pub(crate) fn others() -> Vec<Self> {
        let mut others = vec![Self::FIRST];
        others.extend([2, 3].map(|hash_seed| Self { hash_seed, ..Self::FIRST }));
        others.extend([1, cores().clamp(3, 7)].map(|threads| Self { threads, ..Self::FIRST }));
        others.extend(older_sets().into_iter().map(|set| Self { limit: Some(set), ..Self::FIRST }));
        others
    }

    pub(crate) fn cause(self) -> Cause {
        if self.limit.is_some() {
            Cause::Cpu
        } else if self.threads == Self::FIRST.threads {
            Cause::Run
        } else {
            Cause::Workers
        }
    }

    /// How the first run and this one differ.
    pub(crate) fn change(self) -> String {
        match self.limit {
            Some(InstructionSet::Avx2) => "with AVX-512 and with AVX2".to_owned(),
            Some(InstructionSet::Sse4) => "with this CPU's instructions and with SSE4".to_owned(),
            Some(InstructionSet::NumpyBaseline) => {
                "with and without NumPy's optional instructions".to_owned()
            }
            None if self == Self::FIRST => "when the same command runs twice".to_owned(),
            None if self.cause() == Cause::Run => "with two hash seeds".to_owned(),
            None => format!("with {} workers and with {}", Self::FIRST.threads, self.threads),
        }
    }

    pub(crate) fn variables(self, numpy_features: &[String]) -> Vec<Variable> {
        let mut variables =
            vec![Variable { name: "PYTHONHASHSEED", value: self.hash_seed.to_string(), packages: &[] }];
        for &(name, packages) in THREAD_VARIABLES {
            variables.push(Variable { name, value: self.threads.to_string(), packages });
        }
        let Some(limit) = self.limit else { return variables };
        for switch in SWITCHES.iter().filter(|switch| switch.pinned_by().is_none()) {
            let Some(value) = switch.value(limit, numpy_features) else { continue };
            let (name, packages) = (switch.variables[0], switch.packages);
            variables.push(Variable { name, value, packages });
            if name == NUMBA {
                // Numba would otherwise add the machine's own features to the CPU that is named.
                variables.push(Variable { name: "NUMBA_CPU_FEATURES", value: String::new(), packages });
            }
        }
        variables
    }
}

impl Switch {
    fn pinned_by(&self) -> Option<&'static str> {
        let pins = |name: &&str| {
            env::var(name)
                .is_ok_and(|value| if *name == GLIBC { value.contains("hwcaps") } else { !value.is_empty() })
        };
        self.variables.iter().copied().find(pins)
    }

    fn value(&self, limit: InstructionSet, numpy_features: &[String]) -> Option<String> {
        let name = self.variables[0];
        if name == NUMPY {
            let is_too_new = |feature: &&str| {
                limit != InstructionSet::Avx2 || feature.contains("512") || *feature == "X86_V4"
            };
            let disabled: Vec<&str> = numpy_features.iter().map(String::as_str).filter(is_too_new).collect();
            return (!disabled.is_empty()).then(|| disabled.join(" "));
        }
        let value = match limit {
            InstructionSet::Avx2 => self.avx2?,
            InstructionSet::Sse4 => self.sse4,
            InstructionSet::NumpyBaseline => return None,
        };
        Some(match env::var(GLIBC) {
            Ok(others) if name == GLIBC && !others.is_empty() => format!("{others}:{value}"),
            _ => value.to_owned(),
        })
    }
}

/// What could not be varied for a script that uses these packages. `wants_cpu` is false if every demand allows `cpu`.
pub(crate) fn unvaried(used: &BTreeSet<String>, wants_cpu: bool) -> Vec<Unvaried> {
    let in_use = |table: &'static [(&str, &'static str)]| {
        table.iter().filter(|(package, _)| used.contains(*package)).map(|&(_, library)| library)
    };
    let mut unvaried: Vec<_> = in_use(FIXED_WORKERS).map(|library| Unvaried::Workers { library }).collect();
    if cores() == 1 {
        unvaried.push(Unvaried::OneCore);
    }
    if !wants_cpu {
        return unvaried;
    }
    if !older_sets().contains(&InstructionSet::Sse4) {
        unvaried.push(Unvaried::Machine);
    }
    for switch in SWITCHES.iter().filter(|switch| is_in_use(switch.packages, used)) {
        if let Some(variable) = switch.pinned_by() {
            unvaried.push(Unvaried::Pinned { library: switch.library, variable });
        }
    }
    unvaried.extend(in_use(FIXED_INSTRUCTION_SETS).map(|library| Unvaried::InstructionSet { library }));
    unvaried
}

fn is_in_use(packages: &[&str], used: &BTreeSet<String>) -> bool {
    packages.is_empty() || packages.iter().any(|package| used.contains(*package))
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn older_sets() -> Vec<InstructionSet> {
    #[cfg(target_arch = "x86_64")]
    let (has_avx, has_avx512) = (is_x86_feature_detected!("avx"), is_x86_feature_detected!("avx512f"));
    #[cfg(not(target_arch = "x86_64"))]
    let (has_avx, has_avx512) = (false, false);
    match (has_avx, has_avx512) {
        (_, true) => vec![InstructionSet::Avx2, InstructionSet::Sse4],
        (true, false) => vec![InstructionSet::Sse4],
        (false, false) => vec![InstructionSet::NumpyBaseline],
    }
}
