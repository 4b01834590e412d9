//! Makes the runs, compares their outputs, and traces two runs for each output that moved.

use std::collections::{BTreeMap, BTreeSet};

use lanekeeper_analysis::Cause;
use lanekeeper_backend::Control;

use crate::error::ScriptError;
use crate::evaluations::Matching;
use crate::findings::{Movement, Promise, ScriptFailure, ScriptOutput, ScriptVerification};
use crate::golden;
use crate::observation::{Contract, Observation, PRINTED};
use crate::runner::{Probing, Runner};
use crate::script::Script;
use crate::variations::{Variation, unvaried};

/// A race need not show in every pair of runs.
const MAX_TRACES: usize = 4;

struct Run {
    variation: Variation,
    observation: Observation,
}

/// Blocks until the runs are over. None of their processes or files is left, however it ends.
pub fn verify(script: &Script, control: &Control) -> Result<ScriptVerification, ScriptError> {
    let _span = tracing::debug_span!("verify_script", path = %script.path.display()).entered();
    let mut runner = Runner::new(script, control)?;
    if let Some(request) = &script.golden {
        golden::require_file(request)?;
    }
    let others = Variation::others();
    // The last two are the traced runs, which may not be needed.
    control.expect(others.len() as u64 + 3);

    let mut runs: Vec<Run> = Vec::new();
    let mut failures = Vec::new();
    for variation in [Variation::FIRST].into_iter().chain(others) {
        if !runs.is_empty() && !could_show_more(&runs, variation.cause()) {
            continue;
        }
        let keeps_numbers = runs.is_empty() && script.golden.is_some();
        let observation = runner.run(variation, Probing { keeps_numbers, ..Probing::default() })?;
        if !observation.has_succeeded() {
            failures.push(ScriptFailure::Exit {
                command: runner.shell_command(variation),
                status: observation.status,
                last_errors: observation.last_errors()?,
                place: observation.exception,
            });
            break;
        }
        runs.push(Run { variation, observation });
    }
    failures.extend(contract_failures(&runs));

    let mut outputs = outputs(&runs);
    for run in runs.iter().skip(1) {
        trace(&mut runner, &runs, run, &mut outputs)?;
    }
    let is_verified = failures.is_empty() && outputs.iter().all(|(_, output)| output.patterns == 1);
    let golden = match (&script.golden, runs.first()) {
        (Some(request), Some(first)) => golden::settle(request, &outputs, &first.observation, is_verified)?,
        _ => None,
    };
    let wants_cpu = outputs.iter().any(|(_, output)| output.promise.forbids(Cause::Cpu));
    Ok(ScriptVerification {
        script: runner.script_path.clone(),
        working_folder: runner.working_folder.clone(),
        runs: runs.len(),
        unvaried: if runs.is_empty() { Vec::new() } else { unvaried(&runner.used, wants_cpu) },
        outputs: outputs.into_iter().map(|(_, output)| output).collect(),
        failures,
        untested_assumptions: untested_assumptions(&runs),
        golden,
    })
}

/// `run` hides the other causes, so nothing more is learnt of an output that has it.
fn could_show_more(runs: &[Run], cause: Cause) -> bool {
    outputs(runs).iter().any(|(_, output)| output.promise.forbids(cause) && output.causes != [Cause::Run])
}

/// The contracts of every file that any run loaded, in the order of their places.
fn contracts(runs: &[Run]) -> Vec<&Contract> {
    let by_site: BTreeMap<_, _> = runs.iter().flat_map(|run| &run.observation.contracts).collect();
    let mut contracts: Vec<&Contract> = by_site.into_values().collect();
    contracts.sort_by_key(|contract| &contract.place);
    contracts
}

fn has_run(runs: &[Run], site: u64) -> bool {
    runs.iter().any(|run| run.observation.evaluations(site).count > 0)
}

fn uncomparable_kind(runs: &[Run], site: u64) -> Option<&String> {
    runs.iter().find_map(|run| run.observation.uncomparable.get(&site))
}

fn contract_failures(runs: &[Run]) -> Vec<ScriptFailure> {
    let malformed: BTreeSet<_> = runs.iter().flat_map(|run| &run.observation.bad_contracts).collect();
    let mut failures: Vec<_> =
        malformed.into_iter().map(|place| ScriptFailure::BadContract { place: place.clone() }).collect();
    for contract in contracts(runs).into_iter().filter(|contract| contract.kind.is_demand()) {
        let Contract { site, place, name, is_compiled, .. } = contract.clone();
        if let Some(kind) = uncomparable_kind(runs, site) {
            failures.push(ScriptFailure::Uncomparable { name, place, kind: kind.clone() });
        } else if !has_run(runs, site) {
            failures.push(ScriptFailure::NeverRan { name, place, is_compiled });
        }
    }
    failures
}

fn untested_assumptions(runs: &[Run]) -> Vec<String> {
    let untested =
        contracts(runs).into_iter().filter(|it| !it.kind.is_demand() && !is_comparable(runs, it.site));
    untested.map(|contract| contract.name.clone()).collect()
}

fn is_comparable(runs: &[Run], site: u64) -> bool {
    has_run(runs, site) && uncomparable_kind(runs, site).is_none()
}

/// Compares all that can be compared. Each output comes with its site.
fn outputs(runs: &[Run]) -> Vec<(u64, ScriptOutput)> {
    let contracts = contracts(runs);
    let mut outputs = Vec::new();
    for contract in &contracts {
        if is_comparable(runs, contract.site) {
            let output = compare(runs, contract.site, &contract.name, contract.kind);
            outputs.push((contract.site, ScriptOutput { place: Some(contract.place.clone()), ..output }));
        }
    }
    if let Some(first) = runs.first()
        && !contracts.iter().any(|contract| contract.kind.is_demand())
    {
        let output = compare(runs, PRINTED, "stdout", Promise::Printed);
        outputs.push((PRINTED, ScriptOutput { evaluations: first.observation.printed_bytes, ..output }));
    }
    outputs
}

fn compare(runs: &[Run], site: u64, name: &str, promise: Promise) -> ScriptOutput {
    let runs: Vec<&Run> = runs.iter().filter(|run| promise.forbids(run.variation.cause())).collect();
    let prints = fingerprints(runs.iter().map(|run| &run.observation), site);
    let moved = runs.iter().zip(&prints).filter(|(_, print)| **print != prints[0]);
    let causes: BTreeSet<Cause> = moved.map(|(run, _)| run.variation.cause()).collect();
    ScriptOutput {
        name: name.to_owned(),
        promise,
        place: None,
        evaluations: runs[0].observation.evaluations(site).count,
        patterns: prints.iter().collect::<BTreeSet<_>>().len(),
        causes: if causes.contains(&Cause::Run) { vec![Cause::Run] } else { causes.into_iter().collect() },
        movement: None,
        origin: None,
    }
}

fn fingerprints<'a>(observations: impl IntoIterator<Item = &'a Observation>, site: u64) -> Vec<u64> {
    let evaluations: Vec<_> = observations.into_iter().map(|it| it.evaluations(site)).collect();
    let matching = Matching::of(&evaluations);
    evaluations.iter().map(|it| it.fingerprint(matching)).collect()
}

fn differ(one: &Observation, other: &Observation, site: u64) -> bool {
    let prints = fingerprints([one, other], site);
    prints[0] != prints[1]
}

/// Finds the origins of the outputs that differ between the first run and `run`, and in no run before it.
fn trace(
    runner: &mut Runner,
    runs: &[Run],
    run: &Run,
    outputs: &mut [(u64, ScriptOutput)],
) -> Result<(), ScriptError> {
    let first = &runs[0];
    let mut wanted = Vec::new();
    for (site, output) in outputs {
        if output.movement.is_none()
            && output.causes.contains(&run.variation.cause())
            && differ(&first.observation, &run.observation, *site)
        {
            let commands = [first, run].map(|run| runner.shell_command(run.variation));
            output.movement = Some(Movement { change: run.variation.change(), commands });
            wanted.push((*site, output));
        }
    }
    if wanted.is_empty() {
        return Ok(());
    }
    let traces_printing = wanted.iter().any(|(site, _)| *site == PRINTED);
    let probing = Probing { is_traced: true, traces_printing, ..Probing::default() };
    let recorded = runner.run(first.variation, probing)?;
    for _ in 0..MAX_TRACES {
        if wanted.is_empty() || !recorded.has_succeeded() {
            break;
        }
        let compared = runner.run(run.variation, Probing { reference: Some(&recorded), ..probing })?;
        if !compared.has_succeeded() {
            break;
        }
        wanted.retain_mut(|(site, output)| {
            // A rare race can first show beside some other change. Tracing flushes what is printed, and may reorder it.
            if *site != PRINTED && differ(&run.observation, &compared, *site) {
                output.causes = vec![Cause::Run];
            }
            let has_moved = differ(&recorded, &compared, *site);
            if has_moved {
                output.origin = compared.origin(*site).cloned();
            }
            !has_moved
        });
    }
    Ok(())
}
