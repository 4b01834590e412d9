//! Where a Python project keeps its own modules. Installed packages are never among them.
//!
//! Names are looked up in listings of folders, so the disk is asked once for each folder and not for each import.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanekeeper_python_checker::may_seed;
use rustc_hash::FxHashMap;

use super::disk::{FileStamp, belongs_to_a_tool, read_source, stamp};
use super::import_lines::{ImportLine, import_lines};

const PACKAGE_MODULE: &str = "__init__";
const PROJECT_MARKERS: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", ".git"];

/// The search for seeds stops after this many files and folders, the shallowest first.
const MAX_SEARCHED: usize = 5_000;

#[derive(Default)]
pub(super) struct Projects {
    listings: FxHashMap<PathBuf, (Option<FileStamp>, Arc<Listing>)>,
    layouts: FxHashMap<PathBuf, Arc<Layout>>,
    seeders: FxHashMap<Extent, Vec<PathBuf>>,
    /// Whether each file that was searched may seed a generator.
    searched: FxHashMap<PathBuf, (Option<FileStamp>, bool)>,
}

/// What a folder holds that an import can name.
#[derive(Default, PartialEq)]
struct Listing {
    /// The `.py` files, without that ending.
    modules: BTreeSet<String>,
    folders: BTreeSet<String>,
    /// Whether an installer has put packages here.
    has_installed_packages: bool,
}

/// Where the absolute imports of the files in one folder are looked for.
struct Layout {
    /// The name of the outermost package that the folder is in.
    top_package: Option<String>,
    /// The folder above that package, or else the folder itself; then the project's root and its `src`.
    roots: Vec<PathBuf>,
    /// Whether the package is installed, so that its neighbours belong to other projects.
    is_installed: bool,
    extent: Extent,
}

/// The files that count as one project.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Extent {
    root: PathBuf,
    /// Where nothing marks a root, it may be a home folder, so only its packages count beside its own files.
    has_only_packages: bool,
}

impl Projects {
    /// The file of each of the project's modules that the text at `path` imports, by the name that it is given there.
    pub(super) fn modules(&mut self, path: &Path, text: &str) -> BTreeMap<String, PathBuf> {
        let mut modules = BTreeMap::new();
        let Some(folder) = path.parent() else { return modules };
        let layout = self.layout(folder);
        let lines = import_lines(text);
        // A file in a package may be run as a script, which puts its folder first. One that imports from its own
        // package is not, and its `import random` does not mean a `random.py` beside it.
        let names_own_package = |line: &ImportLine| {
            line.module.starts_with('.') || line.module.split('.').next() == layout.top_package.as_deref()
        };
        let may_be_script = !layout.is_installed && !lines.iter().any(names_own_package);

        for line in &lines {
            let name = line.module.trim_start_matches('.');
            let dots = line.module.len() - name.len();
            let start = if dots > 0 {
                folder.ancestors().nth(dots - 1)
            } else {
                let first = name.split('.').next().unwrap_or_default();
                self.root_of(first, may_be_script.then_some(folder), &layout)
            };
            if let Some(start) = start {
                self.follow(line, dots, start, &mut modules);
            }
        }
        // In `random.py`, `import random` means the library.
        modules.retain(|name, found| name.starts_with('.') || found != path || path.ends_with("__init__.py"));
        modules
    }

    /// The files of the project around `path` that may seed a generator.
    pub(super) fn seeders(&mut self, path: &Path) -> Vec<PathBuf> {
        let Some(folder) = path.parent() else { return Vec::new() };
        let extent = self.layout(folder).extent.clone();
        if !self.seeders.contains_key(&extent) {
            let found = self.search_for_seeds(&extent);
            self.seeders.insert(extent.clone(), found);
        }
        self.seeders[&extent].clone()
    }

    /// Lists again the folders that have changed. Returns whether an import may now mean another file.
    pub(super) fn refresh_listings(&mut self) -> bool {
        let mut has_changed = false;
        for (folder, (listed_at, listing)) in &mut self.listings {
            let now = stamp(folder);
            if now.is_none() || now != *listed_at {
                let new = Listing::of(folder);
                has_changed |= new != **listing;
                *listed_at = now;
                *listing = Arc::new(new);
            }
        }
        if has_changed {
            self.layouts.clear();
        }
        has_changed
    }

    /// Searches each project for seeds again. Returns whether any answer has changed.
    pub(super) fn refresh_seeders(&mut self) -> bool {
        let mut has_changed = false;
        for (extent, before) in std::mem::take(&mut self.seeders) {
            let now = self.search_for_seeds(&extent);
            has_changed |= now != before;
            self.seeders.insert(extent, now);
        }
        has_changed
    }

    fn listing(&mut self, folder: &Path) -> Arc<Listing> {
        if let Some((_, listing)) = self.listings.get(folder) {
            return listing.clone();
        }
        let listed_at = stamp(folder);
        let listing = Arc::new(Listing::of(folder));
        self.listings.insert(folder.to_owned(), (listed_at, listing.clone()));
        listing
    }

    fn is_package(&mut self, folder: &Path) -> bool {
        self.listing(folder).modules.contains(PACKAGE_MODULE)
    }

    fn layout(&mut self, folder: &Path) -> Arc<Layout> {
        if let Some(layout) = self.layouts.get(folder) {
            return layout.clone();
        }
        let top = folder.ancestors().take_while(|above| self.is_package(above)).last();
        let import_root = top.and_then(Path::parent).unwrap_or(folder);
        let installed_package = top.filter(|_| self.listing(import_root).has_installed_packages);
        let mut roots = vec![import_root.to_owned()];
        let extent = if let Some(package) = installed_package {
            Extent { root: package.to_owned(), has_only_packages: true }
        } else {
            let marked = folder
                .ancestors()
                .take_while(|above| !belongs_to_a_tool(above))
                .find(|above| PROJECT_MARKERS.iter().any(|marker| above.join(marker).exists()));
            let root = marked.unwrap_or(import_root);
            roots.push(root.to_owned());
            if self.listing(root).folders.contains("src") {
                roots.push(root.join("src"));
            }
            roots.dedup();
            Extent { root: root.to_owned(), has_only_packages: marked.is_none() }
        };
        let top_package = top.and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned());
        let layout =
            Arc::new(Layout { top_package, roots, is_installed: installed_package.is_some(), extent });
        self.layouts.insert(folder.to_owned(), layout.clone());
        layout
    }

    /// The folder that holds the top-level module `name`. As in Python, a folder without `__init__.py` comes last.
    fn root_of<'a>(
        &mut self,
        name: &str,
        script_folder: Option<&'a Path>,
        layout: &'a Layout,
    ) -> Option<&'a Path> {
        if layout.is_installed && layout.top_package.as_deref() != Some(name) {
            return None;
        }
        let roots = || script_folder.into_iter().chain(layout.roots.iter().map(PathBuf::as_path));
        roots()
            .find(|root| self.module_in(root, name).is_some())
            .or_else(|| roots().find(|root| self.listing(root).folders.contains(name)))
    }

    fn module_in(&mut self, folder: &Path, name: &str) -> Option<PathBuf> {
        let listing = self.listing(folder);
        if listing.folders.contains(name) && self.is_package(&folder.join(name)) {
            return Some(module_path(&folder.join(name), PACKAGE_MODULE));
        }
        listing.modules.contains(name).then(|| module_path(folder, name))
    }

    /// Adds each module on the way from `start` to what `line` imports. Its name starts with this many `dots`.
    fn follow(
        &mut self,
        line: &ImportLine,
        dots: usize,
        start: &Path,
        modules: &mut BTreeMap<String, PathBuf>,
    ) {
        let (prefix, parts) = line.module.split_at(dots);
        if dots > 0 && self.is_package(start) {
            modules.insert(prefix.to_owned(), module_path(start, PACKAGE_MODULE));
        }
        let mut prefix = prefix.to_owned();
        let mut folder = start.to_owned();
        for part in parts.split_terminator('.') {
            prefix += part;
            if let Some(path) = self.module_in(&folder, part) {
                modules.insert(prefix.clone(), path);
            }
            if !self.listing(&folder).folders.contains(part) {
                return;
            }
            prefix.push('.');
            folder.push(part);
        }
        for member in &line.members {
            if let Some(path) = self.module_in(&folder, member) {
                modules.insert(format!("{prefix}{member}"), path);
            }
        }
    }

    fn search_for_seeds(&mut self, extent: &Extent) -> Vec<PathBuf> {
        let _span = tracing::debug_span!("search_for_seeds", root = ?extent.root).entered();
        let mut found = Vec::new();
        let mut budget = MAX_SEARCHED;
        let mut pending = VecDeque::from([extent.root.clone()]);
        while let Some(folder) = pending.pop_front() {
            let listing = self.listing(&folder);
            for module in listing.modules.iter().take(budget) {
                let path = module_path(&folder, module);
                if self.is_seeder(&path) {
                    found.push(path);
                }
            }
            budget = budget.saturating_sub(listing.modules.len());
            for name in listing.folders.iter().take(budget) {
                let inner = folder.join(name);
                let is_inside = if extent.has_only_packages {
                    module_path(&inner, PACKAGE_MODULE).exists()
                } else {
                    !belongs_to_a_tool(&inner)
                };
                if is_inside && !inner.is_symlink() {
                    pending.push_back(inner);
                }
            }
            budget = budget.saturating_sub(listing.folders.len());
            if budget == 0 {
                tracing::debug!("the search for seeds stops at its limit");
                break;
            }
        }
        found
    }

    fn is_seeder(&mut self, path: &Path) -> bool {
        let now = stamp(path);
        if let Some(&(searched_at, is_seeder)) = self.searched.get(path)
            && now.is_some()
            && now == searched_at
        {
            return is_seeder;
        }
        let is_seeder = read_source(path).is_ok_and(|bytes| may_seed(&String::from_utf8_lossy(&bytes)));
        self.searched.insert(path.to_owned(), (now, is_seeder));
        is_seeder
    }
}

impl Listing {
    /// A folder that cannot be listed holds nothing.
    fn of(folder: &Path) -> Self {
        let has_installed_packages = folder.ends_with("site-packages") || folder.ends_with("dist-packages");
        let mut listing = Self { has_installed_packages, ..Self::default() };
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Ok(name) = entry.file_name().into_string() else { continue };
            let is_folder = || {
                entry
                    .file_type()
                    .is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()))
            };
            match name.split_once('.') {
                Some((module, "py")) if !module.is_empty() && !is_folder() => {
                    listing.modules.insert(module.to_owned());
                }
                Some(_) => listing.has_installed_packages |= name.ends_with(".dist-info"),
                None if name != "__pycache__" && is_folder() => {
                    listing.folders.insert(name);
                }
                None => {}
            }
        }
        listing
    }
}

fn module_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.py"))
}
