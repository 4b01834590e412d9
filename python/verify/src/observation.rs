//! Reads what the probe left in the folder of one run. `probe/lanekeeper_probe/channel.py` writes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::evaluations::Evaluations;
use crate::findings::{Origin, Place, Promise};

/// The site that stands for what the script prints.
pub(crate) const PRINTED: u64 = 0;

#[derive(Clone, Deserialize)]
pub(crate) struct Contract {
    /// The probe's number for it, which is the same in every run.
    pub(crate) site: u64,
    pub(crate) place: Place,
    pub(crate) name: String,
    pub(crate) kind: Promise,
    pub(crate) is_compiled: bool,
}

/// The form of each evaluation of an output whose elements were kept.
#[derive(Deserialize)]
pub(crate) struct Numbers {
    site: u64,
    pub(crate) shape: Vec<u64>,
    pub(crate) is_single: bool,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum Event {
    Contract(Contract),
    BadContract {
        place: Place,
    },
    Uncomparable {
        site: u64,
        kind: String,
    },
    Numbers(Numbers),
    Used {
        name: String,
    },
    Exception {
        place: Place,
    },
    Origin {
        site: Option<u64>,
        #[serde(flatten)]
        origin: Origin,
    },
    Finished {
        numpy_features: Vec<String>,
    },
}

#[derive(Default)]
pub(crate) struct Observation {
    pub(crate) folder: PathBuf,
    pub(crate) status: ExitStatus,
    is_finished: bool,
    pub(crate) exception: Option<Place>,
    pub(crate) contracts: BTreeMap<u64, Contract>,
    pub(crate) bad_contracts: BTreeSet<Place>,
    pub(crate) uncomparable: BTreeMap<u64, String>,
    pub(crate) numbers: BTreeMap<u64, Numbers>,
    /// The installed packages that were imported, and the functions of `os` that were asked for a number of cores.
    pub(crate) used: BTreeSet<String>,
    pub(crate) numpy_features: Vec<String>,
    pub(crate) printed_bytes: u64,
    evaluations: BTreeMap<u64, Evaluations>,
    origins: Vec<(Option<u64>, Origin)>,
}

impl Observation {
    pub(crate) fn read(folder: &Path, status: ExitStatus) -> io::Result<Self> {
        let mut observation = Self { folder: folder.to_owned(), status, ..Self::default() };
        for line in fs::read(folder.join("events"))?.split(|&byte| byte == b'\n') {
            // A worker that was killed may have left half a line.
            if let Ok(event) = serde_json::from_slice(line) {
                observation.note(event);
            }
        }
        observation.read_evaluations()?;
        observation.read_printed()?;
        Ok(observation)
    }

    pub(crate) fn has_succeeded(&self) -> bool {
        self.status.success() && self.is_finished
    }

    pub(crate) fn evaluations(&self, site: u64) -> &Evaluations {
        static NONE: LazyLock<Evaluations> = LazyLock::new(Evaluations::default);
        self.evaluations.get(&site).unwrap_or(&NONE)
    }

    /// An origin that was seen comes before one that was inferred, and last is where the runs took different branches.
    pub(crate) fn origin(&self, site: u64) -> Option<&Origin> {
        let candidates = self.origins.iter().filter(|(of, _)| of.is_none_or(|of| of == site));
        candidates.min_by_key(|(of, origin)| (of.is_none(), origin.is_inferred)).map(|(_, origin)| origin)
    }

    pub(crate) fn elements(&self, site: u64) -> io::Result<Vec<f64>> {
        let bytes = fs::read(self.folder.join(format!("{site}.numbers")))?;
        Ok(bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect())
    }

    /// The last lines of standard error.
    pub(crate) fn last_errors(&self) -> io::Result<String> {
        const MAX_BYTES: u64 = 8192;
        const MAX_LINES: usize = 20;
        let mut file = File::open(self.folder.join("stderr"))?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_BYTES)))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text.lines().collect();
        Ok(lines[lines.len().saturating_sub(MAX_LINES)..].join("\n"))
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Contract(contract) => {
                self.contracts.insert(contract.site, contract);
            }
            Event::BadContract { place } => {
                self.bad_contracts.insert(place);
            }
            Event::Uncomparable { site, kind } => {
                self.uncomparable.insert(site, kind);
            }
            Event::Numbers(numbers) => {
                self.numbers.insert(numbers.site, numbers);
            }
            Event::Used { name } => {
                self.used.insert(name);
            }
            Event::Exception { place } => self.exception = Some(place),
            Event::Origin { site, origin } => self.origins.push((site, origin)),
            Event::Finished { numpy_features } => {
                self.is_finished = true;
                self.numpy_features = numpy_features;
            }
        }
    }

    /// Each record is a site, with a last bit for the script's first thread, and then a digest.
    fn read_evaluations(&mut self) -> io::Result<()> {
        let path = self.folder.join("evaluations");
        let file = File::open(&path)?;
        let records = file.metadata()?.len() / 16;
        let mut reader = BufReader::new(file);
        let mut word = || {
            let mut bytes = [0; 8];
            reader.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
        };
        for _ in 0..records {
            let key = word()?;
            self.evaluations.entry(key >> 1).or_default().add(word()?, key & 1 == 1);
        }
        drop(reader);
        fs::remove_file(path)
    }

    fn read_printed(&mut self) -> io::Result<()> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(File::open(self.folder.join("stdout"))?)?;
        self.printed_bytes = hasher.count();
        let digest = u64::from_le_bytes(hasher.finalize().as_bytes().as_chunks().0[0]);
        self.evaluations.entry(PRINTED).or_default().add(digest, true);
        Ok(())
    }
}
