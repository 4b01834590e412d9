//! Stores a script's outputs in a golden file, or compares them with one.

use std::collections::HashMap;
use std::io;

use lanekeeper_backend::golden::{
    ArrayType, GoldenAction, GoldenError, GoldenOutcome, NamedValue, Precision, settle_values,
};

use crate::error::ScriptError;
use crate::evaluations::Matching;
use crate::findings::ScriptOutput;
use crate::observation::Observation;
use crate::script::GoldenRequest;

/// Ends the name of an output that is no array of numbers. It is stored as the two halves of its fingerprint.
pub const HASH_SUFFIX: &str = "#hash";

/// Finding this out first spares the runs.
pub(crate) fn require_file(request: &GoldenRequest) -> Result<(), ScriptError> {
    if request.update || request.path.exists() {
        return Ok(());
    }
    Err(ScriptError::Golden(GoldenError::Missing { path: request.path.clone() }.into()))
}

/// Each output comes with its site. Only outputs that held in every run are written.
pub(crate) fn settle(
    request: &GoldenRequest,
    outputs: &[(u64, ScriptOutput)],
    first_run: &Observation,
    is_verified: bool,
) -> Result<Option<GoldenOutcome>, ScriptError> {
    if !is_verified {
        return Ok(request
            .update
            .then(|| GoldenOutcome { path: request.path.clone(), action: GoldenAction::NotWritten }));
    }
    let mut values = Vec::new();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for (site, output) in outputs {
        // A line number would change with every edit above it, so outputs of one name are counted.
        let count = uses.entry(&output.name).or_default();
        *count += 1;
        let name = if *count == 1 { output.name.clone() } else { format!("{}#{count}", output.name) };
        values.push(named_value(&name, *site, first_run)?);
    }
    Ok(Some(settle_values(&request.path, request.update, &values)?))
}

fn named_value(name: &str, site: u64, run: &Observation) -> io::Result<NamedValue> {
    let evaluations = run.evaluations(site);
    if let Some(numbers) = run.numbers.get(&site).filter(|_| !evaluations.is_unordered) {
        let mut shape = numbers.shape.clone();
        if evaluations.count > 1 {
            shape.insert(0, evaluations.count);
        }
        let elements = run.elements(site)?;
        if shape.iter().product::<u64>() == elements.len() as u64 {
            let precision = if numbers.is_single { Precision::Single } else { Precision::Double };
            return Ok(NamedValue::array(name, elements.into(), ArrayType { precision, shape }));
        }
    }
    let fingerprint = evaluations.fingerprint(Matching::of(&[evaluations]));
    let halves = vec![f64::from((fingerprint >> 32) as u32), f64::from(fingerprint as u32)];
    let array = ArrayType { precision: Precision::Double, shape: vec![2] };
    Ok(NamedValue::array(&format!("{name}{HASH_SUFFIX}"), halves.into(), array))
}
